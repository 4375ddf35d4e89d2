"""CIDEr, for the whole run at once, since its document frequencies come from all the run's references."""

from collections.abc import Iterable, Iterator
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
    columns = (Column("image_id", str, "The image."), Column("cider", float, "CIDEr-D.", shown=False))
    findings = (
        score_finding("cider", "CIDEr", "Consensus of each image's best caption with its references, "
            "weighted to rare words. It means little on few images."),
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
        from capscope.metrics.standard.cider import cider_scores

        images = list(items)
        references = [image.reference_texts for image in images]
        scores = cider_scores(list(map(best_text, images)), references, self._corpus())
        for image, cider in zip(images, scores.tolist(), strict=True):
            yield {"image_id": image.image_id, "cider": cider}

    def _corpus(self) -> list[list[str]] | None:
        if not self.cider_corpus:
            return None
        from capscope.formats.datasets import load_texts

        images = load_texts(self.cider_corpus).images
        return [[reference.text for reference in image.references] for image in images if image.references]
