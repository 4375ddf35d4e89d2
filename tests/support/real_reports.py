"""Reports of real output: DenseCap on 50 photos, and three VLMs on some hundreds of COCO's images."""

import gzip
import json

import pytest
from filelock import FileLock

from support.command import INLINE, Capscope

VLMS = ["llava", "minigpt-4", "instructblip"]
OF_VLMS = f"run in {tuple(VLMS)}"
_REPORTS = {
    "dense": ["densecap"],
    "three": VLMS,
    "sampled": [*VLMS, "--sample", 6],
    "sentence": ["instructblip"],
    "curated": ["cleaned"],
    "before-and-after": ["minigpt-4", "cleaned"],
}


class RealRuns(Capscope):
    def report(self, name):
        path = self.warehouse.parent / f"{name}.html"
        with FileLock(f"{path}.lock"):
            if not path.exists():
                self("report", *_REPORTS[name], "--out", path)
        return path

    def counted(self, query, *parameters):
        """As the browser's status says it, of a query's rows of captions."""
        images = self.column(f"select image_id from ({query})", *parameters)
        counts = {"caption": len(images), "image": len({*images})}
        return " in ".join(f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items()) + "."


@pytest.fixture(scope="session")
def real_runs(data, private_cache, common_folder):
    folder = common_folder / "real-reports"
    runs = RealRuns(folder / "warehouse")
    with FileLock(common_folder / "real-reports.lock"):
        if not (folder / "done").exists():
            folder.mkdir(exist_ok=True)
            _import_densecap(runs, data)
            _import_vlms(runs, data, folder)
            runs("curate", "minigpt-4", "--name", "cleaned", "--trim", *INLINE)
            (folder / "done").touch()
    return runs


def _import_densecap(runs, data):
    own = data / "densecap-outputs"
    runs(
        *("import", own / "train2014_50.results.json", "--references", own / "train2014_references.json"),
        *("--images", own / "images", "--training-captions", data / "visual-genome" / "phrases.txt"),
        *("--name", "densecap", *INLINE),
    )


def _import_vlms(runs, data, folder):
    """The images that have a photo or known objects. Few have both, as in the whole files."""
    objects = data / "chair" / "truth_val2014_3927.json"
    chosen = {*map(int, json.loads(objects.read_text()))}
    chosen |= {int(path.stem.rpartition("_")[2]) for path in (data / "coco" / "images").iterdir()}
    references = {}
    for one in json.loads(gzip.decompress((data / "coco" / "captions_val2014.json.gz").read_bytes()))[
        "annotations"
    ]:
        if one["image_id"] in chosen:
            references.setdefault(one["image_id"], []).append(one["caption"])
    (folder / "references.json").write_text(json.dumps(references))
    for name in VLMS:
        said = [
            row
            for row in _objects_in(data / "vlm-outputs" / f"pope_{name}.json.gz")
            if row["image_id"] in chosen
        ]
        (folder / f"{name}.json").write_text(json.dumps(said))
        runs(
            *("import", folder / f"{name}.json", "--references", folder / "references.json", "--name", name),
            *("--objects", objects, "--images", data / "coco" / "images", *INLINE),
        )


def _objects_in(path):
    text, decoder = gzip.decompress(path.read_bytes()).decode(), json.JSONDecoder()
    end = 0
    while (start := text.find("{", end)) >= 0:
        row, end = decoder.raw_decode(text, start)
        yield row
