"""Judges that run here: real architectures with seeded weights, and the default model."""

import json
import math
from pathlib import Path

import pytest
import torch
import transformers as hf
from PIL import Image

from capscope import api
from capscope.base.fetching import SILENT
from capscope.models.answering.journal import Journal
from capscope.models.judging.asking import Case, Text, judged
from capscope.models.judging.choice import DEFAULT_JUDGE
from capscope.models.judging.registry import find_judge

PHOTOS = Path(__file__).parents[2] / "cli/data/photos"
PROMPTS = [["Is it red?", "Is it a very long question about a dog?", "Is it a cat?"], ["Is it red?", "Dog?"]]
IMAGES = [Image.radial_gradient("L").convert("RGB").resize(size) for size in ((90, 60), (120, 200))]


def loaded(name, **options):
    judge = find_judge(name, options)
    judge.prepare(SILENT)
    judge.load_once(lambda: "cpu")
    return judge


def chances(replies):
    return [log for reply in replies for _, log in reply.chances or ()]


def with_template(folder):
    turn = "{% for part in messages[0].content %}{{ part.text or '<start_of_image>' }}{% endfor %}\n"
    (folder / "chat_template.jinja").write_text(turn)
    return folder


@pytest.mark.parametrize("family", ["qwen", "gemma"])
@pytest.mark.parametrize("most_tokens", [1, 10_000])
def test_a_shared_prefix_gives_the_chances_of_plain_passes(request, family, most_tokens):
    made = request.getfixturevalue(family)
    words = loaded(f"hf:{made() if family == 'qwen' else with_template(made)}")._words
    words._most_tokens = most_tokens
    assert words.shares_prefix
    shared = dict(words._behind_prefixes(IMAGES, PROMPTS))
    pairs = [(image, prompt) for image, own in zip(IMAGES, PROMPTS, strict=True) for prompt in own]
    for place, pair in enumerate(pairs):
        torch.testing.assert_close(shared[place], words._generated(*pair, 1)[1][0], atol=1e-5, rtol=0)


def test_a_model_whose_prefix_cannot_be_shared_is_asked_one_by_one(qwen, monkeypatch):
    right = chances(loaded(f"hf:{(folder := qwen())}")._words.of(IMAGES, PROMPTS))
    monkeypatch.setattr(
        hf.DynamicCache, "reorder_cache", lambda cache, rows: hf.Cache.reorder_cache(cache, 0 * rows)
    )
    words = loaded(f"hf:{folder}")._words
    assert not words.shares_prefix and right
    assert chances(words.of(IMAGES, PROMPTS)) == pytest.approx(right, abs=1e-4)


def test_a_batch_without_room_is_halved_and_a_captions_tokens_stay_text(qwen, monkeypatch):
    judge = loaded(f"hf:{qwen()}", images_per_batch=4)
    forward = judge._generator.model.forward

    def cramped(**inputs):
        if len(inputs["input_ids"]) > 1:
            raise torch.OutOfMemoryError
        return forward(**inputs)

    monkeypatch.setattr(judge._generator.model, "forward", cramped)
    texts = [Text("a <|image_pad|> dog <eos>"), Text("a cat")]
    cases = [Case(str(number), lambda: IMAGES[0].copy(), texts) for number in range(3)]
    assert [[*case.verdicts] for case in judged(judge, cases, Journal(), lambda: "cpu")] == [texts] * 3


@pytest.mark.filterwarnings("ignore")
def test_a_model_that_answers_neither_yes_nor_no_gives_no_verdict(tiny_blip):
    scored = api.score({"cat": "It is raining."}, images=PHOTOS, judge=f"hf:{tiny_blip}")
    assert scored.scores["unclear_replies"] == 1 and "p_true" not in scored.scores


def test_a_second_run_pays_only_for_its_new_sentences(qwen, tmp_path, monkeypatch):
    from capscope.models.judging.first_words import FirstWords

    asked, answer, folder = [], FirstWords.of, qwen()
    monkeypatch.setattr(FirstWords, "of", lambda *given: asked.append(given[2]) or answer(*given))
    for name, text in {"a": "A cat sits. A dog runs.", "b": "A cat sits. It is raining. A dog runs."}.items():
        asked.clear()
        (file := tmp_path / f"{name}.json").write_text(json.dumps({"cat": text}))
        api.import_run(file, images=PHOTOS, judge=f"hf:{folder}", warehouse=tmp_path / "w", executor="inline")
    [[prompts]] = asked  # one photo, once
    assert len(prompts) == 3 and all("raining" in one for one in prompts)


TEXTS = {
    "cat": {
        "true long": "A tabby cat looks at the camera. It has green eyes and a pink nose. Its fur is "
        "brown and striped. The cat has long white whiskers.",
        "true short": "A close-up of a tabby cat.",
        "false long": "A tabby cat looks at the camera. It wears a red hat. It has green eyes and a "
        "pink nose. A small dog lies beside it. Its fur is brown and striped.",
        "false short": "A cat wearing sunglasses.",
    },
    "coffee": {
        "true long": "A cup of coffee stands on a saucer. The saucer is red. A metal spoon rests beside "
        "the cup. The table is made of wood. There is no cat.",
        "true short": "A cup of coffee on a saucer.",
        "false long": "A cup of coffee stands on a saucer. It is blue. A metal spoon rests beside the cup. "
        "A laptop is open on the table. There is no cup.",
        "false short": "A cup of coffee next to a croissant.",
    },
}


@pytest.fixture(scope="module")
def scored():
    return api.score({name: [*own.values()] for name, own in TEXTS.items()}, images=PHOTOS, judge=True)


@pytest.mark.parametrize("photo", TEXTS)
def test_the_real_model_ranks_by_truth_and_not_by_length(scored, photo):
    p_true = dict(zip(TEXTS[photo], scored.images[photo]["p_true"], strict=True))
    assert p_true["true long"] > p_true["false short"]
    assert p_true["true short"] > p_true["false long"]
    assert scored.images[photo]["is_false"][1:] == [False, True, True]


def test_the_real_models_scores_are_those_of_transformers_asked_one_by_one(scored):
    name, said = DEFAULT_JUDGE.removeprefix("hf:"), TEXTS["cat"]["false short"]
    model = hf.AutoModelForImageTextToText.from_pretrained(name, dtype=torch.float32)
    processor = hf.AutoProcessor.from_pretrained(name, do_image_splitting=False)

    def chances_of(question):
        content = [
            {"type": "image", "image": Image.open(PHOTOS / "cat.jpg")},
            {"type": "text", "text": question},
        ]
        inputs = processor.apply_chat_template(
            [{"role": "user", "content": content}],
            add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt",
        )  # fmt: skip
        with torch.inference_mode():
            every = model(**inputs).logits[0, -1].softmax(0)
        return {
            word: float(every[processor.tokenizer.encode(f" {word}")[0]])
            for word in ("Yes", "yes", "No", "no")
        }

    first = chances_of(f'Does this figure show "{said}"? Please answer Yes or No.')
    second = chances_of("Is it true that the image shows a cat wearing sunglasses?\nAnswer yes or no.")
    odds = math.sqrt(
        math.prod((one["Yes"] + one["yes"]) / (one["No"] + one["no"]) for one in (first, second))
    )
    assert scored.images["cat"]["vqa_score"][3] == pytest.approx(first["Yes"], rel=1e-3)
    assert scored.images["cat"]["p_true"][3] == pytest.approx(odds / (1 + odds), rel=1e-2)
