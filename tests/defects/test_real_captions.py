import pytest

from benchmarks.defects import (
    SOUND,
    held_out,
    kinds_in,
    outputs,
    pasted_in,
    pasting_trials,
    planted,
    real_defects,
    share_found,
)
from capscope.metrics.defects.trimming import trimmed

# Most of the rest end where a whole caption could: "a man riding a horse".
FLOORS = {"sentences cut at a character": 0.55, "sentences cut at a word": 0.45}


@pytest.mark.parametrize("name", SOUND)
def test_sound_captions_are_rarely_flagged(data, name):
    texts = held_out(data, name, 500 if name == "LLaVA" else 4000)
    flagged = [text for text in texts if kinds_in(text, is_phrase=name in ("DenseCap", "Visual Genome"))]
    assert len(flagged) < 0.01 * len(texts)


def test_long_descriptions_are_flagged_only_for_their_chat_talk(data):
    """A few say "Here's a detailed description", or end with a note on how they were written."""
    found = [kinds for text in held_out(data, "DiscoSG") if (kinds := kinds_in(text))]
    assert found == [{"leaked_prompt"}] * len(found) and len(found) <= 5


def test_real_defects_are_found_and_trimmed(data):
    for kind, texts in real_defects(data).items():
        assert len(texts) > 50 and share_found(texts, kind) >= 0.9
        results = [trimmed(text) for text in texts]
        assert not any(kinds_in(one.text) & {"cut_off", "loop"} for one in results)
        assert sum(bool(one.text) for one in results) >= 0.95 * len(texts)


def test_planted_defects_are_found(data):
    shares = {name: share_found(texts, kind) for name, kind, texts in planted(data, 300)}
    assert {name: share for name, share in shares.items() if share < FLOORS.get(name, 0.9)} == {}


@pytest.mark.parametrize("name", ["COCO", "NIC", "Dai", "InstructBLIP", "DenseCap"])
def test_stock_sentences_are_spared_and_a_pasted_one_is_found(data, name):
    assert pasted_in(outputs(data, name)) == set()
    for size in (50, 100, 2000):
        alarms, found = pasting_trials(data, name, size, 10)
        assert alarms == 0
        assert found >= 9 or size == 50 or name == "DenseCap"
