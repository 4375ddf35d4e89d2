"""The row that records what became of an image."""

from collections.abc import Sequence

from capscope.base.storage import hash_value
from capscope.formats.records import Caption, text_and_box
from capscope.tasks.plan import Row


def captioned(
    item: str, captions: Sequence[Caption], width: int | None, height: int | None, box_frame: str | None
) -> Row:
    return {
        "item": item,
        "width": width,
        "height": height,
        "box_frame": box_frame,
        "captions_hash": hash_value([caption.text for caption in captions]),
        "caption_count": len(captions),
        "best_caption": captions[0].text if captions else "",
        "captions": [
            {"rank": rank, "score": caption.score, **text_and_box(caption)}
            for rank, caption in enumerate(captions, 1)
        ],
    }


def given(
    captions: Sequence[Caption],
    size: tuple[int | None, int | None],
    box_frame: str | None,
    answers: Sequence[Row] = (),
) -> Row:
    """Keyed by content alone, so that a caption which `curate` keeps shares its source's analyses."""
    item = hash_value([captions, size, box_frame, *answers])
    return captioned(item, captions, *size, box_frame)


def rejected(item: str, reason: str) -> Row:
    return {"item": item, "reason": reason}
