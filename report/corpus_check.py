"""Signs that the training captions given to a run are not all that its model was trained on."""

from capscope.base.wording import counted
from capscope.metrics.novelty.index import CorpusIndex
from capscope.metrics.overlap import STOP_WORDS
from capscope.report.reader import RunReader

# A few strays, such as an unknown-word token or another tokeniser's contractions, prove nothing.
_FEWEST_WORDS, _SHARE_OF_WORDS = 5, 0.02
# Models do compose long sentences. Of all captions, the thesis found 8 % outside the whole corpus.
_HABIT_WORDS, _FEWEST_HABITS, _SHARE_OF_HABITS = 6, 20, 0.2
_FEWEST_OF_VISUAL_GENOME = 2_000_000


def partial_corpus_signs(reader: RunReader) -> list[str]:
    """Each sign as a sentence. A corpus that the user did not name is the checkpoint's own, and has none."""
    record = reader.record
    if record.training_size is None or record.request.get("training_captions") is None:
        return []
    signs = [_unknown_words(reader), _absent_habits(reader)]
    if record.model == "densecap" and record.training_size < _FEWEST_OF_VISUAL_GENOME:
        signs.append("The authors' DenseCap was trained on millions of Visual Genome's phrases.")
    return [sign for sign in signs if sign]


def _unknown_words(reader: RunReader) -> str | None:
    folder = reader.run.snapshot.warehouse.index_folder(reader.record.bases["novelty"]) / "index"
    if not folder.is_dir():
        return None
    used = sorted(reader.view("vocabulary"), key=lambda row: (-row["output_count"], row["word"]))
    words = [row["word"] for row in used if row["word"] not in STOP_WORDS]
    # A word overlaps with some training caption exactly if the corpus has it.
    found = CorpusIndex(folder).query(words)
    unknown = [word for word, novelty in zip(words, found, strict=True) if novelty.mso == 0]
    if len(unknown) < max(_FEWEST_WORDS, _SHARE_OF_WORDS * len(words)):
        return None
    return (
        f"They lack {len(unknown):,} of the {counted(len(used), 'word')} that the model uses, such as "
        f"“{unknown[0]}” and “{unknown[1]}”, and a model can only say words that it was trained on."
    )


def _absent_habits(reader: RunReader) -> str | None:
    [habits] = reader.query("habitual_phrases", _HABIT_WORDS)
    if habits["phrase_count"] < _FEWEST_HABITS or habits["absent_share"] < _SHARE_OF_HABITS:
        return None
    return (
        f"They lack {100 * habits['absent_share']:.0f} % of the short captions that the model repeats from "
        f"image to image, such as “{habits['example']}”. A model's stock phrases are nearly all memorised."
    )
