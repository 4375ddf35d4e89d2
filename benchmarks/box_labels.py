"""Labelled texts about boxes, from COCO's objects: `python -m benchmarks.box_labels DATA > boxes.json`."""

import json
import random
import sys
from collections import defaultdict
from pathlib import Path

_PHOTOS, _SMALLEST_SIDE = 80, 32


def box_labels(data: Path) -> list[dict]:
    """One box of each of some training photos, with its object's name and that of an absent one."""
    coco = json.loads((data / "coco/instances.json").read_bytes())
    training = json.loads((data / "coco/captions_train.json").read_bytes())["images"]
    files, names = (
        {one["id"]: one["file_name"] for one in training},
        {one["id"]: one["name"] for one in coco["categories"]},
    )
    objects, draws = defaultdict(list), random.Random(0)
    for one in (one for one in coco["annotations"] if one["image_id"] in files):
        objects[one["image_id"]].append(one)
    every, rows = [one["category_id"] for own in objects.values() for one in own], []
    for image in draws.sample(sorted(objects), len(objects)):
        large = {
            one["category_id"]: one
            for one in objects[image]
            if min(one["bbox"][2:]) >= _SMALLEST_SIDE and not one.get("iscrowd")
        }
        if large and len(rows) < _PHOTOS:
            shown, present = (
                large[draws.choice(sorted(large))],
                {one["category_id"] for one in objects[image]},
            )
            absent = draws.choice([one for one in every if one not in present])
            true, false = (_with_article(names[one]) for one in (shown["category_id"], absent))
            rows.append({"image": files[image], "box": shown["bbox"], "true": true, "false": false})
    return rows


def _with_article(name: str) -> str:
    return name if name in ("skis", "scissors") else f"{'an' if name[0] in 'aeiou' else 'a'} {name}"


if __name__ == "__main__":
    print(json.dumps(box_labels(Path(sys.argv[1]))))
