"""CIDEr, for the whole run at once, since its document frequencies come from all the run's references."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from capscope.analyses.base import Analysis, Context, ImageItem, Row
from capscope.analyses.builtin.standard_scores import best_text, score_finding
from capscope.analyses.declaration import Column
from capscope.base.options import option
from capscope.base.storage import hash_input
from capscope.metrics.standard.signatures import CIDER_SIGNATURE


class Cider(Analysis):
    """An image's CIDEr, which depends on the run's other images."""

    name, level, needs, reads = "cider_scores", "run", ("references",), "best"
    signed_as = ("cider",)
    columns = (Column("image_id", str, "The image."), Column("cider", float, "CIDEr-D.", shown=False))
    findings = (
        score_finding("cider", "CIDEr", "Consensus of each image's best caption with its references, "
            "weighted to rare words. It means little on few images.", headline=("single", "dense"),
            priority=30, sentence="CIDEr, the agreement with the references' wording, is {}.",
            gist="Agreement with the references' wording; a person's COCO caption gets about 0.9."),
    )  # fmt: skip

    cider_corpus: Path | None = option(
        None, "References to take CIDEr's document frequencies from.", metavar="FILE"
    )

    def prepare(self) -> None:
        self._corpus()

    def signature(self) -> dict[str, str]:
        corpus = hash_input(self.cider_corpus)[:12] if self.cider_corpus else "own"
        return {"cider": f"{CIDER_SIGNATURE}|corpus:{corpus}"}

    def compute(self, items: Iterable[ImageItem], context: Context) -> Iterator[Row]:
        scores = _scores(list(items), self._corpus())
        return ({"image_id": image, "cider": score} for image, score in scores.items())

    @classmethod
    def among(cls, items: Sequence[ImageItem], signatures: Mapping[str, str]) -> dict[str, dict[str, float]]:
        is_own = signatures.get("cider", "").endswith("corpus:own")
        return {"cider": _scores([image for image in items if image.references], None)} if is_own else {}

    def _corpus(self) -> list[list[str]] | None:
        if not self.cider_corpus:
            return None
        from capscope.formats.datasets import load_texts

        images = load_texts(self.cider_corpus).images
        return [[reference.text for reference in image.references] for image in images if image.references]


def _scores(images: Sequence[ImageItem], corpus: list[list[str]] | None) -> dict[str, float]:
    from capscope.metrics.standard.cider import cider_scores

    scores = cider_scores(list(map(best_text, images)), [image.reference_texts for image in images], corpus)
    return {str(image.image_id): score for image, score in zip(images, scores.tolist(), strict=True)}
