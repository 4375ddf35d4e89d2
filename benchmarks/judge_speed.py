"""Twenty questions about each photo behind one prefix, against asking them one by one with transformers.

Neither side's time includes the loading of the model.
"""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from PIL import Image

from benchmarks import judge_sets
from benchmarks.measuring import Result, in_new_process, own_peak_bytes
from capscope.models.judging.choice import DEFAULT_JUDGE
from capscope.models.judging.verdicts import question_about

_PHOTOS, _QUESTIONS = 2, 20
Texts = dict[Path, list[str]]


def run(data: Path, scale: float = 1.0) -> Iterator[Result]:
    texts: Texts = {}
    for one in judge_sets.faithscore(data):
        texts[one.photo] = list(dict.fromkeys([*texts.get(one.photo, ()), one.text]))[:_QUESTIONS]
    texts = dict(
        [pair for pair in texts.items() if len(pair[1]) == _QUESTIONS][: max(1, round(_PHOTOS * scale))]
    )
    (baseline, theirs), (seconds, ours, peak) = (
        in_new_process(way, texts) for way in (_one_by_one, _together)
    )
    gap = max(abs(one - other) for one, other in zip(ours, theirs, strict=True))
    note = f"the probabilities of Yes differ by at most {gap:.1e}; {peak / 1e9:.2f} GB"
    yield Result(f"{_QUESTIONS} questions about each of {len(texts)} photos", baseline, seconds, note)


def _one_by_one(texts: Texts) -> tuple[float, list[float]]:
    import torch
    from transformers import AutoModelForImageTextToText, AutoProcessor

    name = DEFAULT_JUDGE.removeprefix("hf:")
    model = AutoModelForImageTextToText.from_pretrained(name, dtype=torch.float32)
    processor = AutoProcessor.from_pretrained(name, do_image_splitting=False)
    [yes], start, chances = processor.tokenizer.encode(" Yes"), time.perf_counter(), []
    for photo, text in ((photo, text) for photo, own in texts.items() for text in own):
        content = [
            {"type": "image", "image": Image.open(photo)},
            {"type": "text", "text": question_about(text)},
        ]
        as_tensors = {"tokenize": True, "return_dict": True, "return_tensors": "pt"}
        inputs = processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True, **as_tensors
        )
        with torch.inference_mode():
            chances.append(float(model(**inputs, logits_to_keep=1).logits[0, -1].softmax(0)[yes]))
    return time.perf_counter() - start, chances


def _together(texts: Texts) -> tuple[float, list[float], int]:
    from capscope.analyses.builtin.judge_options import UsesJudge
    from capscope.models.answering.journal import Journal
    from capscope.models.judging.asking import Case, Text, judged

    (options := UsesJudge()).prepare()
    (judge := options.asked_model()).load_once(lambda: "cpu")
    cases = [
        Case(photo.name, partial(Image.open, photo), [Text(one, None, True) for one in own])
        for photo, own in texts.items()
    ]
    start = time.perf_counter()
    chances = [
        case.verdicts[text].vqa_score
        for case in judged(judge, cases, Journal(), lambda: "cpu")
        for text in case.texts
    ]
    return time.perf_counter() - start, chances, own_peak_bytes()
