"""Matching an image's boxes to its references' boxes."""

import math
from collections.abc import Iterator

from capscope.analyses.base import Context, ImageItem, Row
from capscope.analyses.builtin.standard_scores import UsesMeteor
from capscope.analyses.declaration import Column
from capscope.metrics.standard.signatures import meteor_signature


class RegionMatches(UsesMeteor):
    """An image's boxes matched to its references' boxes, for dense-captioning mAP."""

    name, level, needs = "region_matches", "image", ("references", "reference_boxes")
    shard_name, activity, shard_size = "regions", "match regions", 500
    columns = (
        Column("region_count", "integer", "The references' boxes, after merging.", shown=False),
        Column("detection_scores", "double[]", "The score of each box, best first.", shown=False),
        Column("region_overlaps", "double[]", "Each box's IoU with the reference box it claimed.",
            shown=False),
        Column("text_scores", "double[]", "Each caption's METEOR against that box's references.",
            shown=False),
    )  # fmt: skip

    def signature(self) -> dict[str, str]:
        return {"dense_map": f"dense-map|version:1|{meteor_signature(self.paraphrases)}"}

    def compute(self, items: list[ImageItem], context: Context) -> Iterator[Row | None]:
        from capscope.metrics.dense_map import match_image

        for image in items:
            boxes = [reference.box for reference in image.references if reference.box]
            if not boxes or (image.captions and image.box_frame != "source"):
                yield None
                continue
            # The size only sets the scale at which boxes are rounded, so the references' extent can stand in.
            width = image.width or max(1, math.ceil(max(box.x + box.w for box in boxes)))
            height = image.height or max(1, math.ceil(max(box.y + box.h for box in boxes)))
            matches = match_image(
                image.captions, image.references, width, height, self.meteor.score, context.vocabulary
            )
            yield {column.name: value for column, value in zip(self.columns, matches, strict=True)}
