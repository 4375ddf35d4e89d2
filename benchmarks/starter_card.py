"""`python -m benchmarks.starter_card DATA WAREHOUSE RUN` measures what the starter's model card states.

RUN is the starter's run on Pascal 50S.
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from torchvision.ops import box_convert, box_iou

from capscope.formats.datasets import load_dataset
from capscope.formats.images import read_image
from capscope.metrics.overlap import nearest_references
from capscope.models.captioner import load_captioner
from capscope.models.settings import CaptionSettings
from capscope.warehouse.connection import connect
from capscope.warehouse.layout import Warehouse

_SMALLEST_SIDE, _IOU, _BEST = 32, 0.5, 10
_TEXTS = """
select list_transform(captions, lambda one: one.caption),
    list_transform(reference_list, lambda one: one.caption)
from staging.stg_images order by image_id
"""


def print_objects_found(coco: Path) -> None:
    instances = json.loads((coco / "instances.json").read_bytes())
    boxed = {str(image["id"]) for image in instances["images"]}
    images = load_dataset(coco / "images", coco / "captions_test.json").images
    model, kept, objects = load_captioner("starter"), [], []
    for image in images:
        if image.image_id not in boxed or image.path is None:
            continue
        [captions] = model.caption([read_image(image.path)], CaptionSettings())
        annotated = (one for one in instances["annotations"] if str(one["image_id"]) == image.image_id)
        boxes = [one["bbox"] for one in annotated if not one["iscrowd"]]
        sides = (torch.tensor(side).reshape(-1, 4) for side in (boxes, [one.box for one in captions]))
        is_found = (box_iou(*(box_convert(side, "xywh", "xyxy") for side in sides)) >= _IOU).any(dim=1)
        objects += [(w, h, found) for (_, _, w, h), found in zip(boxes, is_found.tolist(), strict=True)]
        kept.append(len(captions))
    print(f"{len(kept)} photos with boxes; {np.mean(kept):.1f} kept boxes an image")
    for measure, size in (("an area", lambda w, h: (w * h) ** 0.5), ("both sides", min)):
        large = [found for w, h, found in objects if size(w, h) >= _SMALLEST_SIDE]
        print(f"found {np.mean(large):.1%} of the {len(large)} objects with {measure} of 32x32 px or more")


def print_overlap(warehouse: Path, run: str) -> None:
    with connect(Warehouse.open(warehouse), [run]) as connection:
        captions, references = zip(*connection.sql(_TEXTS).fetchall(), strict=True)
    shuffled = [references[place] for place in np.random.default_rng(0).permutation(len(references))]
    for name, texts in (("own", references), ("shuffled", shuffled)):
        pairs = zip(captions, texts, strict=True)
        overlaps = [mso for said, written in pairs for mso, _ in nearest_references(said[:_BEST], written)]
        print(f"mean MSO of the {_BEST} best captions against {name} references: {np.mean(overlaps):.3f}")
    counts = np.array([len(set(said)) for said in captions])
    print(f"{counts.mean():.1f} different captions an image; three or more on {np.mean(counts >= 3):.1%}")


if __name__ == "__main__":
    data, warehouse, run = sys.argv[1:]
    print_objects_found(Path(data) / "coco")
    print_overlap(Path(warehouse), run)
