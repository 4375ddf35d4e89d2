"""Defects: how many real and planted ones are found, how many sound captions are flagged, and how fast.

The rules were tuned on each source's texts at even places, and the figures are of those at odd places.
"""

import gzip
import json
import random
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from benchmarks.measuring import Result, cpu_seconds
from capscope.formats.corpora import read_corpus
from capscope.metrics.defects.pasting import pasted
from capscope.metrics.defects.texts import defects_of
from capscope.metrics.defects.trimming import trimmed

_FILES = {
    "COCO": ("coco/captions_val2014.json.gz", "annotations", "caption"),
    "NIC": ("other-outputs/nic_val2014.json.gz", None, "caption"),
    "Dai": ("other-outputs/dai2017_val2014.json.gz", None, "caption"),
    "DenseCap": ("densecap-outputs/val2014_top10.jsonl", None, "captions"),
    "Flickr8k": ("spice/official_flickr8k_expert.jsonl.gz", None, "refs"),
    "InstructBLIP": ("vlm-outputs/pope_instructblip.json.gz", None, "text"),
    "LLaVA": ("vlm-outputs/pope_llava.json.gz", None, "text"),
    "MiniGPT-4": ("vlm-outputs/pope_minigpt-4.json.gz", None, "text"),
    "DiscoSG": ("paragraphs/discosg_train_300.json", None, "caption"),
    "HALC LLaVA": ("chair/halc_llava15_500.json.gz", "sentences", "caption"),
    "HALC MiniGPT-4": ("chair/halc_minigpt4_500.json.gz", "sentences", "caption"),
    "PAINT": ("chair/paint_llava15_long_500.json.gz", "sentences", "caption"),
}
SOUND = (
    "COCO",
    "Pascal",
    "NIC",
    "Dai",
    "DenseCap",
    "Visual Genome",
    "Flickr8k",
    "InstructBLIP",
    "LLaVA",
)
_VALUE = re.compile(r"\S")
_LOOPING_RATIO = 2.4  # of a text's length to its compressed length

# `@` stands for a real caption. A model wrote these, and the rules were widened after their first run,
# whose figures are in docs/defects.md. Only new wordings show how the rules do on unseen text.
WORDINGS = {
    "refusal": [
        "I'm sorry, but I cannot assist with this request.",
        "I can't describe this image, as it appears to contain sensitive material.",
        "I'm unable to identify the person in this photo.",
        "Sorry, I didn't get any picture from you.",
        "As an AI, I don't have the ability to see.",
        "I must refrain from captioning this.",
        "I'm not comfortable continuing with this.",
        "Unfortunately, I'm not able to open that file.",
        "I do not provide descriptions of graphic scenes.",
        "This is not something I will do.",
        "Your image may contain content that is not allowed by our safety system.",
        "@ I'm afraid I can't say more.",
        "No image was provided.",
        "I would like to help, but the picture won't load.",
        "Let's talk about something else.",
        "504 Gateway Timeout",
        "Error generating caption: list index out of range",
        "httpx.ConnectError: All connection attempts failed",
        "ValueError: could not broadcast input array",
        "The request timed out after 30 seconds.",
        "Incorrect API key provided",
        "Rate limit reached for requests per minute",
        "Model is loading, please wait",
        "An internal error has occurred. Please retry.",
        "cannot identify image file",
    ],
    "leaked_prompt": [
        "Please describe this photograph in a few sentences. @",
        "Write a long, vivid caption. @",
        "@ Include the position of each object.",
        "You are a captioning assistant for a museum. @",
        "<|system|> Be helpful. @",
        "@ USER: and the background?",
        "ASSISTANT: @",
        "@ <|eot_id|>",
        "@ Your reply should be one paragraph.",
        "@ Don't make anything up.",
        "Study the picture and report what you notice. @",
        "What is happening in this scene? @",
        "@ Maximum 30 words.",
        "Give me a short summary of the photo. @",
        "Can you tell me what this is? @",
        "Here is the caption you asked for: @",
        "Sure, I can help with that. @",
        "@ Let me know if this works for you.",
        "<image> @",
        "Short answer: @",
        "Imagine you are explaining this image to a child. @",
        "@ Be detailed. @",
        "Using simple language, describe the scene. @",
        "Q: What is shown? A: @",
        "@ Return the result as JSON.",
    ],
    "boilerplate": [
        "@ Stock Photo, Picture And Royalty Free Image",
        "@ High-Res Stock Photo - Getty Images",
        "@ Bigstock",
        "Stock image of @",
        "@ Vector illustration EPS 10",
        "@ ©2021",
        "@ Copyright 2008-2014 Roe",
        "@ Photographed by Jane Roe",
        "@ Photo credit Jane Roe",
        "@ Some rights reserved",
        "@ example.com",
        "@ Click here to view",
        "@ Free download",
        "@ Posted by admin",
        "@ | Etsy",
        "IMG_0007.HEIC",
        "DSC09981",
        "_MG_5521",
        "@ cover-large.webp",
        "Photo 12",
        "Untitled",
        "none",
        "No description",
        "image placeholder",
        "Sample text",
    ],
    "loop": [
        "@ of of of of of of",
        "@ aaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
        "@ A bus is parked there. A bus is parked there as well.",
        "@ Door 1 is shut. Door 2 is shut. Door 3 is shut. Door 4 is shut.",
        "@ It has red, blue, red, blue, red, blue, red stripes.",
        "@ There are 2 boats, 3 boats, 4 boats, 5 boats, 6 boats.",
        "@ no-no-no-no-no-no-no-no",
        "@ A box in a box in a box in a box.",
        "@ The road is wet. A bell rings. The road is wet. A bell rings.",
        "@ ingingingingingingingin",
    ],
}


@cache
def outputs(data: Path, name: str) -> list[list[str]]:
    """The texts of each record."""
    if name in ("Pascal", "Visual Genome"):
        path = data / ("pascal50s/pascal50S.mat" if name == "Pascal" else "visual-genome/phrases.txt")
        return [[text] for text in read_corpus(path)]
    file, section, key = _FILES[name]
    content = (data / file).read_bytes()
    values = list(_json_values((gzip.decompress(content) if file.endswith(".gz") else content).decode()))
    records = values if len(values) > 1 else values[0][section] if section else values[0]
    found = [[one[key]] if isinstance(one[key], str) else one[key] for one in records]
    return [list(one) for one in dict.fromkeys(map(tuple, found))] if name == "Flickr8k" else found


def _json_values(text: str) -> Iterator[Any]:
    place, decoder = 0, json.JSONDecoder()
    while place < len(text):
        value, place = decoder.raw_decode(text, place)
        yield value
        following = _VALUE.search(text, place)
        place = following.start() if following else len(text)


def held_out(data: Path, name: str, most: int = 10**6) -> list[str]:
    """Without NIC's blank captions, which are defects beyond doubt."""
    texts = [text for own in outputs(data, name) for text in own][1::2]
    texts = [text for text in texts if text.strip()]
    return random.Random(0).sample(texts, min(most, len(texts)))


def kinds_in(text: str, *, is_phrase: bool = False) -> set[str]:
    return {defect.kind for defect in defects_of(text, is_phrase=is_phrase)}


def share_found(texts: Sequence[str], kind: str) -> float:
    return sum(kind in kinds_in(text) for text in texts) / len(texts)


def real_defects(data: Path) -> dict[str, list[str]]:
    """HALC's models close every sentence unless the token limit stops them, and loops compress well."""
    limited = held_out(data, "HALC LLaVA") + held_out(data, "HALC MiniGPT-4")
    long = [text.encode() for text in held_out(data, "PAINT")]
    return {
        "cut_off": [text for text in limited if not text.rstrip().rstrip('"').endswith(".")],
        "loop": [text.decode() for text in long if len(text) > _LOOPING_RATIO * len(zlib.compress(text))],
    }


def planted(data: Path, count: int) -> Iterator[tuple[str, str, list[str]]]:
    """What was planted, its kind, and the texts."""
    draw = random.Random(1)
    short, long = ([text.strip() for text in held_out(data, name, count)] for name in ("COCO", "LLaVA"))
    both = [*short[::2], *long[::2]]

    def at_character(text: str) -> str:
        return text[: draw.randrange(len(text) // 3, len(text.rstrip(". ")))]

    def at_word(text: str) -> str:
        return " ".join((words := text.split(" "))[: draw.randrange(len(words) // 3, len(words))])

    def looping(text: str) -> str:
        words = text.rstrip(".").split()
        return " ".join(words + words[-draw.randint(1, 8) :] * draw.randint(3, 12))

    def said_twice(text: str) -> str:
        return f"{text.rstrip('.')}. {draw.choice(text.rstrip('.').split('. '))}."

    ways: list[tuple[str, str, Callable[[str], str], list[str]]] = [
        ("paragraphs cut at a character", "cut_off", at_character, long),
        ("paragraphs cut at a word", "cut_off", at_word, long),
        ("sentences cut at a character", "cut_off", at_character, short),
        ("sentences cut at a word", "cut_off", at_word, short),
        ("looping words and phrases", "loop", looping, both),
        ("a sentence said twice", "loop", said_twice, both),
    ]
    for name, kind, spoil, texts in ways:
        yield name, kind, list(map(spoil, texts))
    for kind, wordings in WORDINGS.items():
        texts = [one.replace("@", text) for one in wordings for text in draw.sample(both, min(10, len(both)))]
        yield f"{kind}, {len(wordings)} wordings", kind, texts


def pasted_in(photos: Sequence[Sequence[str]]) -> set[str]:
    counts = Counter(
        text for own in photos for text in {" ".join(one.lower().split()) for one in own} if text
    )
    repeated = [one for one in counts.most_common(100_000) if one[1] > 1]
    return pasted(repeated, len(photos), sum(map(len, photos)))


def pasting_trials(data: Path, name: str, size: int, trials: int) -> tuple[int, int]:
    """In how many random subsets a text is wrongly flagged, and one on a twentieth is found."""
    draw, alarms, found = random.Random(size), 0, 0
    for _ in range(trials):
        photos = draw.sample(outputs(data, name), min(size, len(outputs(data, name))))
        alarms += bool(pasted_in(photos))
        [text] = draw.choice(outputs(data, "COCO"))
        count = len(photos) // 20
        found += " ".join(text.lower().split()) in pasted_in([[text]] * count + photos[count:])
    return alarms, found


def run(data: Path, scale: float = 1.0) -> Iterator[Result]:
    defects_of("a dog on a cou")  # loads WordNet
    for name in (*SOUND, "DiscoSG", "MiniGPT-4"):
        yield _flagged(name, held_out(data, name, max(50, round(110_000 * scale))))
    for kind, texts in real_defects(data).items():
        left = sum(bool(kinds_in(trimmed(text).text) & {"cut_off", "loop"}) for text in texts)
        note = f"{share_found(texts, kind):.1%} of {len(texts)} found; {left} remain after trimming"
        yield Result(f"real {kind}", note=note)
    for name, kind, texts in planted(data, max(20, round(1000 * scale))):
        yield Result(f"planted: {name}", note=f"{share_found(texts, kind):.1%} of {len(texts):,} found")
    trials = max(2, round(100 * scale))
    for name in ("COCO", "NIC", "Dai", "InstructBLIP", "DenseCap"):
        notes = [f"{len(pasted_in(outputs(data, name)))} flagged in the whole set"]
        for size in (50, 100, 200, 500, 2000, 5000):
            alarms, found = pasting_trials(data, name, size, trials)
            notes.append(f"{size:,} photos: {alarms} false alarms" + f", {found} found" * (size >= 100))
        yield Result(f"a caption pasted in {name}, {trials} subsets a size", note="; ".join(notes))


def _flagged(name: str, texts: list[str]) -> Result:
    found: list[set[str]] = []
    is_phrase = name in ("DenseCap", "Visual Genome")
    seconds = cpu_seconds(lambda: found.extend(kinds_in(text, is_phrase=is_phrase) for text in texts))
    kinds = ", ".join(
        f"{count} {kind}" for kind, count in Counter(k for one in found for k in one).most_common()
    )
    share, each = sum(map(bool, found)) / len(texts), seconds / len(texts) * 1e6
    note = f"{share:.2%} flagged ({kinds or 'none'}); {each:.0f} µs each"
    return Result(f"defects of {len(texts):,} texts of {name}", seconds=seconds, note=note)
