"""SmolVLM through `hf:`, beside transformers' pipeline called photo by photo with the same settings."""

import time
from pathlib import Path

from PIL import Image

from benchmarks.measuring import Result
from capscope.base.fetching import SILENT
from capscope.models.backends.registry import find_backend

_MODEL, _PHOTOS, _TOKENS = "HuggingFaceTB/SmolVLM-256M-Instruct", 16, 128
_TILING = {"do_image_splitting": False}


def run(data: Path, scale: float = 1.0) -> list[Result]:
    from transformers import AutoProcessor, pipeline

    paths = sorted((data / "pascal50s/images").glob("*.jpg"))[: max(2, round(_PHOTOS * scale))]
    photos = [Image.open(path).convert("RGB") for path in paths]
    options = {"prompt": "detailed", "max_tokens": _TOKENS, "model_options": _TILING, "raw": True}
    backend = find_backend(f"hf:{_MODEL}", options)
    backend.prepare(SILENT)
    backend.load("cpu")
    processor = AutoProcessor.from_pretrained(_MODEL, **_TILING)
    plain = pipeline("image-text-to-text", _MODEL, processor=processor, device="cpu", dtype="float32")

    def ask(photo: Image.Image) -> str:
        content = [{"type": "image", "image": photo}, {"type": "text", "text": backend.text}]
        settings = {"max_new_tokens": _TOKENS, "do_sample": False}
        [said] = plain(
            [{"role": "user", "content": content}], generate_kwargs=settings, return_full_text=False
        )
        return said["generated_text"].strip()

    backend.caption(photos[:1])
    ask(photos[0])
    start = time.perf_counter()
    ours = [captions[0].text for captions in backend.caption(photos)]
    middle = time.perf_counter()
    same = sum(ask(photo) == text for photo, text in zip(photos, ours, strict=True))
    work = f"SmolVLM's descriptions of {len(photos)} photos, of up to {_TOKENS} tokens"
    return [Result(work, time.perf_counter() - middle, middle - start, f"{same} are the same word for word")]
