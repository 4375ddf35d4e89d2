"""A served judge that knows what plain photos show, and the files of a run to judge."""

import json
import math
import re

import pytest
from PIL import Image

from capscope import api
from support.chat_server import completion
from support.command import Capscope

COLOURS = {"red": (255, 0, 0), "green": (0, 255, 0), "blue": (0, 0, 255)}
ABSENT = ("giraffe", "unicorn")
BELIEF, DOUBT = 0.9, 0.2


def prompt_of(asked):
    return asked.body["messages"][0]["content"][-1]["text"]


def reply(word, chances=None, prompt_tokens=100):
    status, body = completion(word, prompt_tokens=prompt_tokens)
    if chances:
        listed = [{"token": token, "logprob": math.log(chance)} for token, chance in chances.items()]
        step = {"token": word, "logprob": math.log(chances[word]), "top_logprobs": listed}
        body["choices"][0]["logprobs"] = {"content": [step]}
    return status, body


def seeing(asked):
    """All is true, but for absent animals and colours that the image's middle lacks. It is deaf to "no"."""
    if not asked.image:
        return completion("No image.", prompt_tokens=9)
    middle = asked.image.getpixel((asked.image.width // 2, asked.image.height // 2))
    colour = list(COLOURS)[middle.index(max(middle))]
    wrong = {*ABSENT, *COLOURS} - {colour}
    yes = DOUBT if wrong & {*re.findall(r"\w+", prompt_of(asked))} else BELIEF
    return reply("Yes" if yes > 0.5 else "No", {"Yes": 0.8 * yes, "No": 0.8 * (1 - yes), "The": 0.05})


class Judging(Capscope):
    def __init__(self, folder, chat):
        super().__init__(folder / "warehouse")
        self.folder, self.chat, self.photos = folder, chat, folder / "photos"
        self.photos.mkdir()
        for name, colour in COLOURS.items():
            Image.new("RGB", (96, 64), colour).save(self.photos / f"{name}.png")
        self.judge = {"judge": "openai:seer", "judge_endpoint": chat.url}
        self.flags = ["--images", self.photos, "--judge", "openai:seer", "--judge-endpoint", chat.url]

    def write(self, name, content):
        (self.folder / name).write_text(json.dumps(content))
        return self.folder / name

    def calibration(self):
        rows = [
            {"image": name, "true": f"A {name} bus.", "false": f"A {animal}."}
            for name in COLOURS
            for animal in ABSENT
        ]
        out = self.folder / "calibration.json"
        self("train", "judge", "--labels", self.write("labels.json", rows), *self.flags, "--out", out)
        self.chat.asked.clear()
        return out

    def imported(self, captions, name="said", **options):
        own = {"images": self.photos, "warehouse": self.warehouse, "executor": "inline", "name": name}
        return api.import_run(self.write(f"{name}.json", captions), **self.judge | own | options)

    def questions(self):
        return [prompt_of(one) for one in self.chat.asked if "Does this figure" in prompt_of(one)]

    def findings(self, run="said"):
        return {row["finding"]: row["value"] for row in self.rows("from findings where run = ?", run)}


@pytest.fixture
def judging(chat, tmp_path, monkeypatch):
    monkeypatch.delenv("CAPSCOPE_JUDGE_API_KEY", raising=False)
    chat.script = seeing
    return Judging(tmp_path, chat)
