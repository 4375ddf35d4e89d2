"""A real model, SmolVLM, in this process and behind the real `transformers serve`."""

import subprocess
import sys
from contextlib import suppress

import httpx
import pytest
from PIL import Image

from capscope.api import InputError, connect, run
from capscope.base.fetching import SILENT
from capscope.flows.serving.server import free_port
from capscope.models.backends.registry import find_backend
from support.command import BIN, INLINE, environment, family, kill, wait_for

SMOL = "HuggingFaceTB/SmolVLM-256M-Instruct"
QUESTION = "What colour is this image? Answer in one word."


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("colours")
    for colour in ("blue", "red"):
        Image.new("RGB", (64, 48), colour).save(folder / f"{colour}.png")
    return folder


@pytest.fixture(scope="module")
def untiled(tmp_path_factory):
    """SmolVLM as a user's folder, set to see a photo as one tile and not as seventeen."""
    from huggingface_hub import snapshot_download
    from transformers import AutoProcessor

    folder = tmp_path_factory.mktemp("smol")
    AutoProcessor.from_pretrained(SMOL, do_image_splitting=False).save_pretrained(folder)
    names = ["config.json", "generation_config.json", "model.safetensors"]
    for name in names:
        (folder / name).symlink_to(f"{snapshot_download(SMOL, allow_patterns=names)}/{name}")
    return folder


def said(warehouse):
    with connect(warehouse) as connection:
        return [
            text.lower().strip(".")
            for (text,) in connection.sql("select caption from captions order by image_id").fetchall()
        ]


def test_a_hub_model_sees_the_photos(photos, tmp_path):
    options = {"prompt": QUESTION, "max_tokens": 8, "model_options": {"do_image_splitting": False}}
    options |= {"model": f"hf:{SMOL}", "images": photos, "warehouse": tmp_path, "executor": "inline"}
    result = run(**options)
    assert said(tmp_path) == ["blue", "red"]
    assert result.findings["answer_count"] == 2 < result.findings["completion_tokens"]
    with pytest.raises(InputError, match="was made with prompt"):
        run(**options | {"prompt": "short"})


def test_samples_are_seeded_whatever_the_batch(tiny_blip, photos):
    def samples(**options):
        backend = find_backend(f"hf:{tiny_blip}", {"samples": 3, "max_tokens": 6} | options)
        backend.prepare(SILENT)
        backend.load("cpu")
        return backend.caption([Image.open(path) for path in sorted(photos.iterdir())])

    first = samples()
    assert len({caption.text for captions in first for caption in captions}) > 2
    assert samples(images_per_batch=1) == first != samples(seed=1)


def test_a_folder_that_holds_no_captioner_is_named(offline, photos, tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    [line] = offline("caption", photos / "red.png", "--model", f"hf:{tmp_path}", status=2).stderr.splitlines()
    assert str(tmp_path) in line


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(InputError, match=r"pip install 'capscope\[hub\]'"):
        find_backend(f"hf:{SMOL}", {}).prepare(SILENT)


def test_the_real_transformers_serve(offline, photos, untiled, tmp_path):
    port = free_port()
    command = [BIN / "transformers", "serve", untiled, "--host", "127.0.0.1", "--port", str(port)]
    with (tmp_path / "serve.log").open("w") as log:
        server = subprocess.Popen(
            [*command, "--device", "cpu", "--dtype", "float32"], env=environment(), stdout=log, stderr=log
        )

    def is_up():
        assert server.poll() is None, (tmp_path / "serve.log").read_text()
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/health").is_success

    try:
        wait_for(is_up, "transformers serve")
        flags = ["--model", f"openai:{untiled}", "--endpoint", f"http://127.0.0.1:{port}/v1", *INLINE]
        offline("run", "--images", photos, *flags, "--prompt", QUESTION, "--max-tokens", 8)
    finally:
        kill(family(server))
        server.wait()
    assert said(offline.warehouse) == ["blue", "red"]
    assert min(offline.column("select prompt_tokens from answers")) > 64
