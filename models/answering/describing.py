"""Has any backend describe a stream of photos, asking only what its journal lacks."""

import hashlib
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from capscope.base.storage import hash_value
from capscope.formats.images import TakesJpeg
from capscope.formats.records import Box, Caption
from capscope.models.answering.journal import Journal
from capscope.models.answering.reading import Description, Reader, Size
from capscope.models.answering.records import Question, RejectedError, Reply
from capscope.models.answering.regions import Corners, crop_corners
from capscope.models.answering.silence import Silence
from capscope.models.backends.base import Backend, checked_captions
from capscope.models.backends.writer import Writer

if TYPE_CHECKING:
    from PIL.Image import Image


class Photo(NamedTuple):
    """`tag` comes back with the result. With `boxes`, those are described and no others.

    `image` and `jpeg` are those of `Pixels`, and `caption` is its present one, for the prompt.
    """

    tag: Any
    image: "Image"
    jpeg: bytes | None = None
    file_hash: str = ""
    boxes: Sequence[Box] | None = None
    caption: str | None = None


# It is given the tag, the photo's size, and the description or why there is none.
OnDone = Callable[[Any, Size, Description | Exception], object]


class View(NamedTuple):
    """A question about a photo. `region` has the box and score that its answer will get."""

    key: str
    corners: Corners | None
    region: Caption | None


def describe(
    backend: Backend, photos: Iterable[Photo], on_done: OnDone, journal: Journal | None = None
) -> None:
    """Photos may end in another order. One that fails does not stop the others."""
    if not isinstance(backend, Writer):
        return _caption_in_batches(backend, iter(photos), on_done)
    journal = journal or Journal()
    waiting = _Waiting(backend, on_done, journal)
    with closing(backend.ask(waiting.questions(photos), journal)) as answered:
        for question, replies in answered:
            waiting.settle(question, replies)
    return None


def jpeg_taker(backend: Backend) -> TakesJpeg | None:
    return backend.takes_jpeg if isinstance(backend, Writer) else None


def views_of(backend: Writer, photo: Photo, known: Collection[str]) -> list[View]:
    """`known` are the keys of the answers at hand. Those of a JPEG that was decoded serve as well."""
    if photo.jpeg is None:
        # The file's hash does not say whether the photo has been turned or mirrored.
        return _views(backend, photo, zlib.crc32(photo.image.tobytes()))
    views = _views(backend, photo, None)
    if known and not any(one.key in known for one in views):
        decoded = views_of(backend, photo._replace(jpeg=None), known)
        return decoded if any(one.key in known for one in decoded) else views
    return views


def _views(backend: Writer, photo: Photo, pixels: int | None) -> list[View]:
    regions: Sequence[Caption | None] = [None]
    if photo.boxes is not None:
        regions = [Caption("", box) for box in photo.boxes]
    elif backend.regions:
        regions = backend.propose(photo.image)
    views = []
    for region in regions:
        corners = crop_corners(region.box, photo.image.size) if region and region.box else None
        if region and not corners:
            raise RejectedError(f"the box {tuple(region.box or ())} lies outside the image")
        for asked in backend.askings():
            said = [] if photo.caption is None else [photo.caption]
            views.append(View(hash_value([pixels, photo.image.size, corners, asked, *said]), corners, region))
    return views


@dataclass
class _Open:
    tag: Any
    size: Size
    views: list[View]
    known: dict[str, Any] = field(default_factory=dict)  # replies, or an exception


class _Waiting:
    """The photos that lack some of their answers. It holds none of their pixels."""

    def __init__(self, backend: Writer, on_done: OnDone, journal: Journal) -> None:
        self._backend, self._on_done, self._journal = backend, on_done, journal
        self._asked: dict[Question, list[_Open]] = {}
        cure = backend.cure_for_reasoning()
        self._silence = Silence(journal, cure, is_raw=backend.raw) if cure else None

    def questions(self, photos: Iterable[Photo]) -> Iterator[Question]:
        for photo in photos:
            name = photo.file_hash or hashlib.sha256(photo.jpeg or photo.image.tobytes()).hexdigest()
            known = self._journal.read(name)
            try:
                views = views_of(self._backend, photo, known)
            except RejectedError as error:
                self._on_done(photo.tag, photo.image.size, error)
                continue
            self._hear([reply for view in views for reply in known.get(view.key, ())])
            own = _Open(photo.tag, photo.image.size, views, known)
            self._finish_if_whole(own)
            for key, corners in {one.key: one.corners for one in views if one.key not in own.known}.items():
                (askers := self._asked.setdefault(Question(name, key), [])).append(own)
                if len(askers) == 1:
                    prompt = "" if photo.caption is None else self._backend.prompt_with(photo.caption)
                    yield Question(name, key, self._backend.shown(photo.image, corners), photo.jpeg, prompt)

    def settle(self, question: Question, replies: list[Reply] | Exception) -> None:
        self._hear(replies)
        for own in self._asked.pop(question):
            own.known[question.key] = replies
            self._finish_if_whole(own)

    def _hear(self, replies: list[Reply] | Exception) -> None:
        if self._silence and isinstance(replies, list):
            self._silence.hear(replies)

    def _finish_if_whole(self, own: _Open) -> None:
        if all(view.key in own.known for view in own.views):
            self._on_done(own.tag, own.size, self._description(own))

    def _description(self, own: _Open) -> Description | Exception:
        replies: list[Reply] = []
        for key, _, region in own.views:
            if isinstance(given := own.known[key], Exception):
                return given
            replies += [one._replace(box=region.box, score=region.score) if region else one for one in given]
        try:
            return self._backend.reader().read(replies, own.size, self._backend.shown_size(own.size))
        except RejectedError as error:
            return error


def _caption_in_batches(backend: Backend, photos: Iterator[Photo], on_done: OnDone) -> None:
    while batch := list(islice(photos, backend.batch_size)):
        sizes = [photo.image.size for photo in batch]  # a model may shrink an image in place
        if batch[0].boxes is None:
            captions = checked_captions(backend, [photo.image for photo in batch])
        else:
            captions = [list(backend.caption_boxes(photo.image, photo.boxes or [])) for photo in batch]
        for photo, size, own in zip(batch, sizes, captions, strict=True):
            on_done(photo.tag, size, Description(own) if backend.raw else _cleaned(own, size))


def _cleaned(captions: list[Caption], size: Size) -> Description | RejectedError:
    try:
        return Reader().read([Reply(text, box=box, score=score) for text, box, score in captions], size, size)
    except RejectedError as error:
        return error
