"""The images of the report's browser: a sample that fits a number of bytes."""

import base64
import io
from collections import Counter
from dataclasses import dataclass, field

from jinja2.utils import htmlsafe_json_dumps
from PIL import Image

from capscope.report.photos import Photos, Scene
from capscope.report.reader import Row, RunReader

_FEWEST_BYTES_PER_CAPTION = 25


@dataclass
class Gallery:
    """
    Attributes:
        entries: each image as JSON that is safe inside a script element.
        groups: how many were drawn as best, worst and random.
        problems: why photos are missing, and of how many images.
        resized_count: photos whose boxes are in DenseCap's resized frame.
    """

    entries: list[str] = field(default_factory=list)
    groups: Counter[str] = field(default_factory=Counter)
    problems: Counter[str] = field(default_factory=Counter)
    resized_count: int = 0


def fill_gallery(reader: RunReader, photos: Photos, size: int, budget: int) -> Gallery:
    size = min(size, reader.overview["image_count"])
    sample = {
        row["image_id"]: row for row in reader.query("sample", size, budget // _FEWEST_BYTES_PER_CAPTION)
    }
    gallery, room = Gallery(), budget
    for image in reader.images(list(sample)):
        drawn, scene = sample[image["image_id"]], photos.scene(image)
        entry = _entry(image, drawn, scene)
        if len(entry) >= budget:  # it would fit no report, and should not cost the others their place
            continue
        room -= len(entry) + 1
        if room < 0:
            break
        gallery.entries.append(entry)
        gallery.groups[drawn["drawn_as"]] += 1
        if scene.problem:
            gallery.problems[scene.problem] += 1
        elif image["box_frame"] == "resized":
            gallery.resized_count += 1
    return gallery


def data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _entry(image: Row, drawn: Row, scene: Scene) -> str:
    entry = {
        "id": image["image_id"],
        "name": image["file_name"] or image["image_id"],
        "group": drawn["drawn_as"],
        "place": drawn["from_best"],
        "photo": scene.photo and _photo_url(scene.photo),
        "frame": scene.frame,
        "problem": scene.problem,
        "spice": {subset: image[f"spice_{subset}"] for subset in ("all", "distinct", "selected")},
        "added": image["added"],
        "references": image["reference_texts"],
        "captions": [
            {key: value for key, value in caption.items() if value is not None and value is not False}
            for caption in image["captions"]
        ],
    }
    return str(htmlsafe_json_dumps(entry, separators=(",", ":")))


def _photo_url(photo: Image.Image) -> str:
    content = io.BytesIO()
    photo.save(content, "JPEG", quality=78, optimize=True)
    return data_url("image/jpeg", content.getvalue())
