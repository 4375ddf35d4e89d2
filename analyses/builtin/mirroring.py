"""How much of what is said changes when an image is mirrored. The views `mirror_*` do the work."""

from capscope.analyses.base import Analysis
from capscope.analyses.finding import Finding


class Mirroring(Analysis):
    name, level, needs, topic = "mirroring", "run", ("mirror", "phrases"), "Mirroring"
    signed_as = ("parser",)
    findings = (
        Finding("mirror_tuple_change_percent", "Tuples changed by mirroring",
            "Of the tuples said of an image or of its mirror image, the share said of only one.",
            "100 * avg(tuple_change)", "%", better="lower", source="mirror_images"),
        Finding("mirror_object_change_percent", "Objects changed by mirroring",
            "Of the objects named in an image or in its mirror image, the share named in only one. A model "
            "that only saw things would score 0.",
            "100 * avg(object_change)", "%", better="lower", source="mirror_images"),
    )  # fmt: skip
