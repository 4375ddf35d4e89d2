"""The images of the report's browser: some with their photos, and the text of many more."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from jinja2.utils import htmlsafe_json_dumps

from capscope.analyses.finding import Kind
from capscope.base.wording import counted
from capscope.report.browser.choice import TEXTS_PER_PHOTO, Wanted, choose_images
from capscope.report.browser.entries import Source, entry_of
from capscope.report.browser.exhibit import appeal, exhibit_of
from capscope.report.browser.measures import image_measures
from capscope.report.photos import LEFT_OUT
from capscope.report.reader import Row

_SHARE_OF_PHOTOS = 0.65  # of the bytes, unless the texts leave more


@dataclass
class Gallery:
    """
    Attributes:
        entries: each image as JSON that is safe inside a script element.
        total: how many images the runs have between them, with those that `curate` dropped.
        groups: how many were drawn as best, worst and so on.
        merit: the measure that best and worst go by.
        measures: those that some entry has; likewise the `flags` of captions, and the kinds of `defects`.
        problems: why photos are missing, and of how many images.
        resized: photos whose boxes are in DenseCap's resized frame, by that frame's size.
    """

    entries: list[str] = field(default_factory=list)
    ids: set[str] = field(default_factory=set)
    total: int = 0
    photo_count: int = 0
    groups: Counter[str] = field(default_factory=Counter)
    merit: str = ""
    measures: set[str] = field(default_factory=set)
    flags: set[str] = field(default_factory=set)
    defects: set[str] = field(default_factory=set)
    problems: Counter[str] = field(default_factory=Counter)
    resized: Counter[int] = field(default_factory=Counter)
    exhibit: Row | None = None

    def add(self, entry: Row, text: str) -> None:
        self.entries.append(text)
        self.ids.add(entry["id"])
        self.photo_count += bool(entry["photo"])
        self.groups[entry["group"]] += 1
        self.problems.update({entry["problem"]} - {None, LEFT_OUT})
        for run in entry["runs"]:
            self.measures.update(run["measures"])
            for one in (run, *run["captions"], *run.get("dropped", ())):
                self.flags.update(one)
                self.defects.update(kind for kind, _ in one.get("defects", ()))

    def notes(self, size: int, max_bytes: int) -> list[str]:
        notes = [
            f"No photo is shown of {counted(count, 'image')}: {problem}."
            for problem, count in self.problems.most_common()
        ]
        notes += [
            f"The boxes of {counted(count, 'image')} are in DenseCap's resized frame, taken to be {side} "
            "pixels on its longer side. An import with --images places them without that assumption."
            for side, count in self.resized.items()
        ]
        if len(self.entries) < (asked := min(self.total, size * TEXTS_PER_PHOTO)):
            notes.append(
                f"The browser holds {len(self.entries):,} images, not {asked:,}, "
                f"to keep the file under {max_bytes / 1e6:g} MB."
            )
        return notes


def fill_gallery(sources: Sequence[Source], wanted: Wanted, kind: Kind, budget: int) -> Gallery:
    if not wanted.size:
        return Gallery()
    choice, shared = choose_images(sources, wanted, kind), {*wanted.shared}
    best: Row | None = None
    best_appeal: tuple = ()
    gallery = Gallery(total=choice.total, merit=choice.merit)
    room, photo_room = budget, max(_SHARE_OF_PHOTOS * budget, budget - choice.text_bytes)
    for image, rows, measures in _fetched(sources, list(choice.groups), kind, choice.lent):
        entry = entry_of(sources, rows, measures, with_photo=image in choice.photos and photo_room > 0)
        entry |= {"group": choice.groups[image], "shared": image in shared}
        text = str(htmlsafe_json_dumps(entry, separators=(",", ":")))
        if len(text) >= budget:  # it would fit no report, and should not cost the others their place
            continue
        if (room := room - len(text) - 1) < 0:
            break
        photo_room -= len(entry["photo"] or "")
        gallery.add(entry, text)
        resized = (one for one, row in zip(sources, rows, strict=True) if row["box_frame"] == "resized")
        gallery.resized.update({one.photos.image_size for one in resized if entry["photo"]})
        if (own := appeal(wanted.quoted, entry)) > best_appeal:
            best, best_appeal = entry, own
    gallery.exhibit = best and exhibit_of(best, {place: sources[place].side.kind for place in wanted.quoted})
    return gallery


def _fetched(
    sources: Sequence[Source], ids: list[str], kind: Kind, lent: dict[str, Row]
) -> Iterator[tuple[str, list[Row], list[Row]]]:
    measures = [image_measures(one.side, ids, kind) for one in sources]
    for image, *rows in zip(ids, *(one.reader.images(ids) for one in sources), strict=True):
        yield image, [row | lent.get(image, {}) for row in rows], [own[image] for own in measures]
