"""What `curate` did to an image's captions, as the browser shows it: before and after."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import takewhile

from capscope.base.errors import InputError
from capscope.formats.sentences import sentence_spans, split_sentences
from capscope.report.reader import Row, RunReader
from capscope.warehouse.open_run import OpenRun

_PHOTOS = "select image_id, file_name, path, image_hash from parts.manifest"


def with_decisions(captions: list[Row], decisions: Sequence[Row]) -> tuple[list[Row], list[Row]]:
    """The captions, each with its decision and its text before a trim; and those that were dropped."""
    kept, dropped = {}, []
    for one in decisions:
        own = {key: one[key] for key in ("decision", "source", "reason", "detail") if one[key]}
        if one["rank"] is None:
            dropped.append(own | {"text": one["text"] or ""})
        else:
            kept[one["rank"]] = own, one["text"]
    for caption in captions:
        own, before = kept.get(caption["rank"], ({}, ""))
        caption |= own
        if own.get("decision") == "trimmed":
            marks = [[start, end, "removed", ""] for start, end in removed_spans(before, caption["text"])]
            caption["before"] = {"text": before, "marks": marks}
    return captions, dropped


def removed_spans(before: str, after: str) -> Iterator[tuple[int, int]]:
    """A trim takes out whole sentences, or the end of one."""
    spans, old, new = sentence_spans(before), split_sentences(before), split_sentences(after)
    for step, first, last, new_first, _ in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if step in ("delete", "replace"):
            pairs = zip(old[first], new[new_first] if step == "replace" else "", strict=False)
            stays = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
            if (start := spans[first][0] + stays) < spans[last - 1][1]:
                yield start, spans[last - 1][1]


def photos_of_dropped(reader: RunReader, image_ids: list[str]) -> dict[str, Row]:
    """A curated run does not list the images of which it kept nothing. Its sources do, while they exist."""
    found: dict[str, Row] = {}
    for name in reader.record.sources if image_ids and reader.record.is_curated else ():
        with suppress(InputError):
            source = OpenRun.named(reader.run.snapshot.warehouse, name)
            with source.among(image_ids) as run:
                found |= {row["image_id"]: row for row in run.fetch(_PHOTOS) if row["path"]}
    return found
