"""The most that the readers accept. Each is well above what public data sets and models produce."""

from capscope.base.errors import InputError

MAX_PIXELS = 120_000_000
# A JPEG's damaged header can claim a huge image, which the decoder fills in. Not even a blank JPEG
# compresses so well, though a PNG can.
MAX_PIXELS_PER_BYTE = 2_000
FREE_PIXELS = 25_000_000
MAX_CAPTION_CHARACTERS = 50_000
# Before cleaning: a model may reason at length.
MAX_ANSWER_CHARACTERS = 1_000_000
MAX_METADATA_CHARACTERS = 1_000
MAX_CAPTIONS_PER_IMAGE = 10_000
MAX_NESTING = 32
MAX_COORDINATE = 1e9
# A line of text or of JSON Lines; a JSON document on one line is streamed and has no such limit.
MAX_LINE_CHARACTERS = 16_000_000
# Text compresses about tenfold. Small files are exempt, as a repetitive sample compresses far better.
MAX_EXPANSION = 200
FREE_EXPANSION_BYTES = 64_000_000


def check_caption_count(count: int, image_id: str, source: object) -> None:
    if count > MAX_CAPTIONS_PER_IMAGE:
        raise InputError(
            f"{source}: image {image_id!r} has more than the limit of {MAX_CAPTIONS_PER_IMAGE:,} captions"
        )
