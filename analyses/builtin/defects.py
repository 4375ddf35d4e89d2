"""Captions that are broken whatever their photo shows. The view `defects` has each."""

from collections.abc import Iterator
from typing import Any

from capscope.analyses.base import Analysis, Context, ImageItem, Row
from capscope.analyses.declaration import Column
from capscope.analyses.finding import Finding
from capscope.formats.sentences import SENTENCES_SIGNATURE
from capscope.metrics.defects import DEFECTS_SIGNATURE
from capscope.sql import read_sql

# How a count of each kind reads.
WORDED = {
    "empty": "empty",
    "cut_off": "cut off",
    "loop": "looping",
    "duplicate": "pasted on many photos",
    "boilerplate": "boilerplate",
    "refusal": "refused",
    "leaked_prompt": "with a leaked prompt",
}
_LIST = "struct(rank integer, defect varchar, detail varchar)[]"
_OF_CAPTION = "coalesce([one.defect for one in own.defect_list if one.rank = kept.rank], [])"
_IF_ANALYSED = (
    "case when kept.run in (select run from parts.run_records where bases['defects'] is not null) then {} end"
)
_COUNTS = "select count(distinct coalesce(image_hash, image_id)), sum(caption_count) from staging.stg_images"
_ROWS_PER_FETCH = 2_000


class TextDefects(Analysis):
    """The defects that an image's captions show by themselves."""

    name, level, reads = "text_defects", "image", "texts"
    shard_name, activity, shard_size = "inspect", "find defects", 20_000
    columns = (Column("defect_list", _LIST, "Each defect, with the rank of its caption.", shown=False),)

    def signature(self) -> dict[str, str]:
        return {"defects": f"{DEFECTS_SIGNATURE}|{SENTENCES_SIGNATURE}"}

    def compute(self, items: list[ImageItem], context: Context) -> Iterator[Row]:
        from capscope.metrics.defects.texts import defects_of

        for image in items:
            texts = enumerate(image.texts, 1)
            is_phrase = len(image.captions) > 1
            yield {
                "defect_list": [
                    (n, *one) for n, text in texts for one in defects_of(text, is_phrase=is_phrase)
                ]
            }


class Defects(Analysis):
    """An image that has a defect, also one that shows only in the whole run or in how an answer ended."""

    name, level, reads, needs, topic = "defects", "run", "texts", ("text_defects",), "Defects"
    columns = (
        Column("image_id", str, "The image."),
        Column("defect_list", _LIST, "Each defect, with the rank of its caption.", shown=False),
        Column("defects", list[str], "Its defects, as the view `defects` names them.", per_caption=True,
            sql=_IF_ANALYSED.format(_OF_CAPTION)),
        Column("has_defect", bool, "Whether it has any defect.", per_caption=True, label="Has a defect",
            sql=_IF_ANALYSED.format(f"len({_OF_CAPTION}) > 0")),
    )  # fmt: skip
    findings = (
        Finding("defective_percent", "Defective captions",
            "Captions that are empty, cut off, looping, pasted on many photos, boilerplate or refusals, or "
            "that hold a leaked prompt.", "100 * sum(defective_count) / sum(caption_count)", "%",
            better="lower", source="staging.stg_defect_counts", short_label="defective",
            gist="These captions are cut off, looping, refusals or otherwise broken."),
        *(Finding(f"{kind}_captions", f"Captions {'that are ' * (kind != 'leaked_prompt')}{words}",
            f"The rows of the view `defects` whose defect is {kind}.",
            f"select nullif(count(*), 0) from defects where defect = '{kind}'", "count", better="lower",
            images="select count(*) from parts.manifest")
            for kind, words in WORDED.items()),
    )  # fmt: skip

    def signature(self) -> dict[str, str]:
        return {}  # that of the texts' defects covers it

    def compute(self, items: Any, context: Context) -> Iterator[Row]:
        import pyarrow as pa

        from capscope.metrics.defects.pasting import pasted

        repeated, listed = read_sql("queries/repeated_captions"), read_sql("queries/defect_lists")
        with context.connect(repeated, listed) as connection:
            texts = dict(connection.sql(repeated).fetchall())
            chosen = sorted(
                pasted(list(texts.items()), *connection.sql(_COUNTS).fetchall()[0]) if texts else ()
            )
            columns = {
                "text": pa.array(chosen, "string"),
                "photo_count": pa.array(map(texts.get, chosen), "int64"),
            }
            connection.register("pasted", pa.table(columns))
            for batch in connection.sql(listed).to_arrow_reader(_ROWS_PER_FETCH):
                yield from batch.to_pylist()
