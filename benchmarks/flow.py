"""The whole flow on 200 photos with the full-size model, beside a bare loop over it on the same cores."""

import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from dask.system import CPU_COUNT

from benchmarks.full_size_model import write_full_size_model
from benchmarks.measuring import CAPSCOPE, Result, cost_of
from capscope.formats.datasets import load_dataset
from capscope.formats.images import read_image
from capscope.models.captioner import load_captioner
from capscope.models.settings import CaptionSettings

_IMAGES = 200


def run(data: Path, scale: float = 1.0) -> list[Result]:
    """Start-up is the same command on one image for each worker; the bare loop leaves those out too."""
    count = max(2 * CPU_COUNT, round(_IMAGES * scale))
    images, references = data / "pascal50s/images", data / "pascal50s/pascal50S.mat"
    paths = [image.path for image in load_dataset(images, references).images[:count] if image.path]
    with tempfile.TemporaryDirectory() as folder:
        model = write_full_size_model(Path(folder) / "model.safetensors")
        with ProcessPoolExecutor(CPU_COUNT, multiprocessing.get_context("spawn")) as pool:
            shares = [paths[worker::CPU_COUNT] for worker in range(CPU_COUNT)]
            baseline = max(pool.map(_bare_loop, [model] * CPU_COUNT, shares))
        command = [CAPSCOPE, "run", "--images", images, "--references", references, "--model", model]
        command += [
            "--training-captions",
            data / "visual-genome/phrases.txt",
            "--device",
            "cpu",
            "--workers",
            CPU_COUNT,
        ]
        # The first run compiles what a machine compiles once.
        _, start_up, whole = (
            cost_of([*command, "--limit", limit, "--warehouse", Path(folder) / str(number)])
            for number, limit in enumerate((CPU_COUNT, CPU_COUNT, count))
        )
    note = (
        f"{CPU_COUNT} workers, every analysis included; start-up {start_up.seconds:.0f} s; "
        f"a worker's peak memory {whole.largest_process_bytes / 1e9:.2f} GB"
    )
    return [Result(f"the whole flow on {count} images", baseline, whole.seconds - start_up.seconds, note)]


def _bare_loop(model: Path, paths: list[Path]) -> float:
    import torch

    torch.set_num_threads(1)
    captioner, settings = load_captioner(model, "cpu"), CaptionSettings()
    captioner.caption([read_image(paths[0])], settings)
    start = time.perf_counter()
    for path in paths[1:]:
        captioner.caption([read_image(path)], settings)
    return time.perf_counter() - start
