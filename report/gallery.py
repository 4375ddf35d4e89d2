"""The images of the report's browser: a sample that fits a number of bytes."""

import base64
import io
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, takewhile

from jinja2.utils import htmlsafe_json_dumps
from PIL import Image

from capscope.analyses.finding import Kind
from capscope.base.wording import counted
from capscope.report.compare.side import Side
from capscope.report.marks import marked
from capscope.report.measures import image_measures
from capscope.report.photos import Photos, Scene
from capscope.report.privacy import file_name
from capscope.report.reader import Row, RunReader
from capscope.report.relevance import merits
from capscope.report.sampling import draw_sample

_FEWEST_BYTES_PER_CAPTION = 25
_SAME_SHAPE = 0.02
_FIRST_SCORES = "select image_id, score from captions where rank = 1 and score is not null"


@dataclass
class Gallery:
    """
    Attributes:
        entries: each image as JSON that is safe inside a script element.
        groups: how many were drawn as best, worst and so on.
        merit: the measure that best and worst go by.
        measures: those that some entry has; likewise the `flags` of captions.
        problems: why photos are missing, and of how many images.
        resized: photos whose boxes are in DenseCap's resized frame, by that frame's size.
    """

    entries: list[str] = field(default_factory=list)
    groups: Counter[str] = field(default_factory=Counter)
    merit: str = ""
    measures: set[str] = field(default_factory=set)
    flags: set[str] = field(default_factory=set)
    problems: Counter[str] = field(default_factory=Counter)
    resized: Counter[int] = field(default_factory=Counter)
    prefers_photos: bool = False

    def notes(self, asked: int, max_bytes: int) -> list[str]:
        notes = [
            f"No photo is shown of {counted(count, 'image')}: {problem}."
            for problem, count in self.problems.most_common()
        ]
        notes += [
            f"The boxes of {counted(count, 'image')} are in DenseCap's resized frame, taken to be {size} "
            "pixels on its longer side. An import with --images places them without that assumption."
            for size, count in self.resized.items()
        ]
        if len(self.entries) < asked:
            notes.append(
                f"The browser holds {len(self.entries):,} images, not {asked:,}, "
                f"to keep the file under {max_bytes / 1e6:g} MB."
            )
        return notes


@dataclass
class Source:
    """A run, as the browser draws on it."""

    reader: RunReader
    side: Side
    photos: Photos


def fill_gallery(
    sources: Sequence[Source],
    shared: list[str],
    kind: Kind,
    offenders: list[list[str]],
    size: int,
    budget: int,
) -> Gallery:
    gallery, room = Gallery(), budget
    if not size or not shared:
        return gallery
    gallery.merit, scores = _merits(sources, kind)
    pictured = {image for image in shared if any(one.photos.has(one.side.images[image]) for one in sources)}
    gallery.prefers_photos = 0 < len(pictured) < len(shared)
    sample = draw_sample(shared, scores, offenders, pictured.__contains__, size)
    # The captions are held in memory, so no more are fetched than could fit.
    sizes = [sum(one.side.images[image]["caption_count"] for one in sources) for image in sample]
    fitting = takewhile(
        lambda before: before * _FEWEST_BYTES_PER_CAPTION < budget, accumulate(sizes, initial=0)
    )
    ids = list(sample)[: len(list(fitting))]
    measures = [image_measures(one.side, ids, kind) for one in sources]
    for rows in zip(*(one.reader.images(ids) for one in sources), strict=True):
        image, scenes = rows[0]["image_id"], _scenes(sources, rows)
        shown = next((scene for scene in scenes if scene and scene.photo), scenes[0])
        assert shown
        runs = [
            _said(row, scene, shown, own[image], one.side.kind)
            for row, scene, own, one in zip(rows, scenes, measures, sources, strict=True)
        ]
        entry = _entry(rows, runs, shown, sample[image])
        if len(entry) >= budget:  # it would fit no report, and should not cost the others their place
            continue
        if (room := room - len(entry) - 1) < 0:
            break
        gallery.entries.append(entry)
        gallery.groups[sample[image]] += 1
        gallery.measures.update(*(run["measures"] for run in runs))
        gallery.flags.update(*(caption for run in runs for caption in run["captions"]))
        resized = {
            one.photos.image_size
            for one, row in zip(sources, rows, strict=True)
            if row["box_frame"] == "resized"
        }
        gallery.problems.update([shown.problem] if shown.problem else [])
        gallery.resized.update([] if shown.problem else resized)
    return gallery


def data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _merits(sources: Sequence[Source], kind: Kind) -> tuple[str, list[dict[str, float]]]:
    for finding in merits(sources[0].side.findings.values(), kind):
        measure = finding.measure
        if all(finding.name in one.side.stored and measure in one.side.measures() for one in sources):
            return measure, [one.side.values(measure) for one in sources]
    return "score", [dict(tuple(row.values()) for row in one.reader.fetch(_FIRST_SCORES)) for one in sources]


def _scenes(sources: Sequence[Source], rows: Sequence[Row]) -> list[Scene | None]:
    """Once a photo is found, it is read again only for another run's boxes, in their own frame."""
    scenes: list[Scene | None] = []
    for source, row in zip(sources, rows, strict=True):
        is_needed = row["box_frame"] or not any(scene and scene.photo for scene in scenes)
        scenes.append(source.photos.scene(row) if is_needed else None)
    return scenes


def _said(row: Row, scene: Scene | None, shown: Scene, measures: Row, kind: Kind) -> Row:
    frame = scene and scene.frame
    if (
        frame
        and shown.photo
        and not math.isclose(frame[0] / frame[1], shown.photo.width / shown.photo.height, rel_tol=_SAME_SHAPE)
    ):
        frame = None  # its boxes are of another crop or rotation than the photo that is shown
    left_out = () if kind == "dense" else ("distinct", "selected", "delta", "reference")
    captions = [
        {
            key: value
            for key, value in marked(caption).items()
            if _is_worth_saying(value) and key not in left_out
        }
        for caption in row["captions"]
    ]
    return {"frame": frame, "measures": measures, "added": row["added"], "captions": captions}


def _is_worth_saying(value: object) -> bool:
    return value is not None and value is not False and value != []


def _entry(rows: Sequence[Row], runs: list[Row], scene: Scene, group: str) -> str:
    image = rows[0]["image_id"]
    entry = {
        "id": file_name(image),
        "name": file_name(next((row["file_name"] for row in rows if row["file_name"]), image)),
        "group": group,
        "photo": scene.photo and _photo_url(scene.photo),
        "frame": scene.frame or next((run["frame"] for run in runs if run["frame"]), None),
        "problem": scene.problem,
        "references": list(dict.fromkeys(text for row in rows for text in row["reference_texts"])),
        "runs": runs,
    }
    return str(htmlsafe_json_dumps(entry, separators=(",", ":")))


def _photo_url(photo: Image.Image) -> str:
    content = io.BytesIO()
    photo.save(content, "JPEG", quality=78, optimize=True)
    return data_url("image/jpeg", content.getvalue())
