"""A real model behind llama.cpp's real server."""

import pytest
from PIL import Image

from capscope import api
from capscope.base.errors import InputError
from support.chat_server import described
from support.command import INLINE
from support.llama_cpp import convert, find_server, llama_server

QUESTION = "What colour is this image? Answer in one word."


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    find_server()
    yield (folder := convert("HuggingFaceTB/SmolVLM-256M-Instruct", tmp_path_factory.mktemp("gguf")))
    for file in folder.glob("*.gguf"):
        file.unlink()


@pytest.fixture(scope="module")
def endpoint(converted):
    with llama_server(
        converted, "--mmproj", converted / "vision.gguf", "-c", 256, "-np", 1, "--api-key", "k"
    ) as url:
        yield url


def test_it_sees_a_jpeg_as_stored_and_one_that_was_encoded_for_it(endpoint, offline, tmp_path):
    (photos := tmp_path / "photos").mkdir()
    Image.new("RGB", (64, 48), "blue").save(photos / "blue.jpg", progressive=True)
    Image.new("RGB", (64, 48), "red").save(photos / "red.png")
    offline.environment["OPENAI_API_KEY"] = "k"
    flags = ["--model", "openai:smol", "--endpoint", endpoint, "--prompt", QUESTION, "--max-tokens", 8]
    offline("run", "--images", photos, *flags, *INLINE)
    said = offline.column("select lower(trim(caption, '.')) from captions order by image_id")
    assert said == ["blue", "red"] and offline.column("select distinct status from answers") == ["complete"]


@pytest.mark.parametrize(
    ("key", "prompt", "named"), [("wrong", "short", "refused the key"), ("k", "dog " * 300, "context size")]
)
def test_what_no_photo_gets_past_is_no_verdict_on_one(endpoint, monkeypatch, key, prompt, named):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    with pytest.raises(InputError, match=named):
        described(endpoint, prompt=prompt)


def test_a_server_without_its_projector_is_named(converted):
    with llama_server(converted, "-c", 256) as url, pytest.raises(InputError, match="mmproj"):
        described(url, max_tokens=2)


def test_it_judges_by_log_probabilities(endpoint, tmp_path, monkeypatch):
    monkeypatch.setenv("CAPSCOPE_JUDGE_API_KEY", "k")
    Image.new("RGB", (64, 48), "blue").save(tmp_path / "blue.png")
    judge = {"judge": "openai:smol", "judge_endpoint": endpoint, "judge_options": {"max_tokens": 2}}
    scored = api.score({"blue": ["The color blue.", "An elephant."]}, images=tmp_path, **judge)
    true, false = scored.images["blue"]["p_true"]
    assert 0 < false < true < 1
