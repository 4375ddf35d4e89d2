"""BLEU, ROUGE-L, CIDEr and METEOR on COCO val2014, beside pycocoevalcap, which needs Java."""

import contextlib
import io
import os
from collections.abc import Callable
from pathlib import Path

from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor as JavaMeteor
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

from benchmarks.measuring import Result
from capscope.formats.datasets import load_dataset
from capscope.formats.predictions import open_predictions
from capscope.metrics.scoring import score

_TOLERANCE = 1e-4
_Captions = dict[str, list[str]]


def run(data: Path, scale: float = 1.0) -> list[Result]:
    """Time both tools in CPU seconds, Java's included. `scale` shrinks the number of images."""
    dataset = load_dataset(None, data / "coco/captions_val2014.json.gz")
    images = list(open_predictions(data / "other-outputs/nic_val2014.json.gz", references=dataset))
    images = images[: round(len(images) * scale)]
    candidates = {entry.image_id: captions[0].text for entry, captions, _ in images}
    references = {entry.image_id: [caption.text for caption in entry.references] for entry, _, _ in images}

    def row(work: str, metrics: str, baseline: Callable[[_Captions, _Captions], dict[str, float]]) -> Result:
        start = _cpu_seconds()
        scores = score(candidates, references, metrics=metrics).scores
        middle = _cpu_seconds()
        expected = baseline(_tokenised(references), _tokenised({i: [c] for i, c in candidates.items()}))
        end = _cpu_seconds()
        difference = max(abs(value - (scores[name] or 0)) for name, value in expected.items())
        if difference > _TOLERANCE:
            raise AssertionError(f"{scores} differ from pycocoevalcap's {expected}")
        note = f"the baseline is pycocoevalcap; the largest difference in a score is {difference:.0e}"
        work += f" of {len(images):,} images, tokenising included"
        return Result(work, end - middle, middle - start, note)

    ngrams = row("BLEU, ROUGE-L and CIDEr", "bleu,rouge_l,cider", _ngram_scores)
    # The paraphrase table is converted once on a machine, which is no part of a run's cost.
    score({0: "dog"}, {0: ["cat"]}, metrics="meteor")
    return [ngrams, row("METEOR", "meteor", _java_meteor)]


def _cpu_seconds() -> float:
    """This process's and its finished children's."""
    return sum(os.times()[:4])


def _tokenised(captions: _Captions) -> _Captions:
    return PTBTokenizer().tokenize(
        {i: [{"caption": text} for text in texts] for i, texts in captions.items()}
    )


def _ngram_scores(references: _Captions, candidates: _Captions) -> dict[str, float]:
    with contextlib.redirect_stdout(io.StringIO()):
        bleus = Bleu(4).compute_score(references, candidates)[0]
    return {f"bleu_{order}": value for order, value in enumerate(bleus, 1)} | {
        "rouge_l": Rouge().compute_score(references, candidates)[0],
        "cider": Cider().compute_score(references, candidates)[0],
    }


def _java_meteor(references: _Captions, candidates: _Captions) -> dict[str, float]:
    # The scorer ends its Java process when it is dropped, so that process's time is counted on return.
    return {"meteor": JavaMeteor().compute_score(references, candidates)[0]}
