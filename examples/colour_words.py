"""An analysis of your own: capscope import FILE --analysis examples/colour_words.py"""

import re

from capscope.api import Analysis, CaptionItem, Column, Context, Finding, option


class ColourWords(Analysis):
    """The colours that a caption names."""

    name = "colour_words"
    level = "caption"
    columns = (
        Column("colours", list[str], "The colours that the caption names."),
        Column("colour_count", int, "How many colours it names."),
    )
    findings = (
        Finding(
            "colourful_percent",
            "Captions that name a colour",
            "The share of captions with at least one colour word.",
            formula="100 * avg(colour_count > 0)",
            unit="%",
        ),
    )

    palette: str = option("black blue brown green grey orange pink red white yellow", "The colour words.")

    def compute(self, items: list[CaptionItem], context: Context) -> list[dict[str, object]]:
        palette = set(self.palette.split())
        named = [
            [word for word in re.findall(r"\w+", item.text.lower()) if word in palette] for item in items
        ]
        return [{"colours": colours, "colour_count": len(colours)} for colours in named]
