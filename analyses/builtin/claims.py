"""What captions assert of the scene, and how much of it the references support."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

from capscope.analyses.base import Context, ImageItem, Row
from capscope.analyses.builtin.phrases import TUPLES, UsesParser
from capscope.analyses.declaration import Column, Finding
from capscope.formats.sentences import SENTENCES_SIGNATURE
from capscope.metrics.claims import CLAIMS_SIGNATURE

_MOST_CAPTIONS = 10
_CLAIM = "rank integer, sentence_number integer, claim varchar[], is_supported boolean"
_finding = partial(Finding, better="higher", source="staging.claims", needs=("references",))


class Claims(UsesParser):
    """The claims of an image's ten best captions. The scores are those of the best."""

    name, level, reads, topic = "claims", "image", "texts", "Claims"
    needs = optional = ("references",)
    activity = "check claims"
    columns = (
        Column(
            "claim_precision", float, "The share of its best caption's claims that a reference makes too."
        ),
        Column("claim_recall", float, "The share of the references' claims that its best caption makes."),
        Column("claim_f", float, "Their harmonic mean."),
        Column("unsupported_claims", TUPLES, "Its best caption's claims that no reference makes."),
        Column("claim_list", f"struct({_CLAIM})[]", "The rows of the view `claims`.", shown=False),
    )
    findings = (
        _finding("claim_precision", "Claim precision",
            "Of the objects, attributes and relations that a text asserts, the share that a reference "
            "asserts "
            "too. A true detail that no reference mentions counts against it."),
        _finding("claim_recall", "Claim recall",
            "Of what the references assert, the share that the text asserts."),
        _finding("claim_f", "Claim F",
            "The harmonic mean of claim precision and recall, averaged over images."),
    )  # fmt: skip

    def signature(self) -> str:
        return f"{CLAIMS_SIGNATURE}|{SENTENCES_SIGNATURE}|{self.spice_signature()}"

    def compute(self, items: list[ImageItem], context: Context) -> Iterator[Row]:
        from capscope.metrics.claims.extraction import find_claims
        from capscope.metrics.claims.support import Support
        from capscope.metrics.spice.parser import SHIPPED, load_parser

        texts = list(
            {text for image in items for text in (*image.texts[:_MOST_CAPTIONS], *image.reference_texts)}
        )
        claims = dict(zip(texts, find_claims(texts, load_parser(self.parser or SHIPPED)), strict=True))
        for image in items:
            support = Support(one for text in image.reference_texts for one in chain(*claims[text]))
            listed = [
                (rank, number, claim, support.holds(claim) if image.references else None)
                for rank, text in enumerate(image.texts[:_MOST_CAPTIONS], 1)
                for number, sentence in enumerate(claims[text], 1)
                for claim in sentence
            ]
            row: Row = {"claim_list": listed}
            if image.references:
                best = {claim: is_supported for rank, _, claim, is_supported in listed if rank == 1}
                row |= dict(
                    zip(("claim_precision", "claim_recall", "claim_f"), support.scores(best), strict=True)
                )
                row["unsupported_claims"] = [
                    claim for claim, is_supported in best.items() if not is_supported
                ]
            yield row
