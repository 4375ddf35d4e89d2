"""What captions assert of the scene, and how much of it the references support."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

from capscope.analyses.base import Context, ImageItem, Row
from capscope.analyses.builtin.phrases import TUPLES, UsesParser, known_sentences
from capscope.analyses.declaration import Column
from capscope.analyses.finding import DENSE, Finding
from capscope.formats.sentences import SENTENCES_SIGNATURE
from capscope.metrics.claims import CLAIMS_SIGNATURE

MOST_CAPTIONS = 10
_CLAIM = "rank integer, sentence_number integer, claim varchar[], is_supported boolean"
_finding = partial(Finding, better="higher", source="staging.claims", needs=("references",))
_of_best = partial(_finding, of_captions="best")
_of_ten = partial(_finding, of_captions="ten best", kinds=DENSE, question="true")
_SUPPORTED = "[one.claim for one in claim_list if one.is_supported]"
_PRECISION = "The references support {%} of the claims made, though they leave much unsaid."
_PRECISION_GIST = "A reference says the same; the other claims may be true or false."


class Claims(UsesParser):
    """The claims of an image's ten best captions. The scores are those of the best."""

    name, level, reads, topic = "claims", "image", "texts", "Claims"
    needs, optional = ("references", "phrases"), ("references",)
    activity, shard_size = "check claims", 4_000
    columns = (
        Column("claim_precision", float, "The share of its best caption's claims that a reference makes too.",
            label="Claims supported"),
        Column("claim_recall", float, "The share of the references' claims that its best caption makes.",
            label="Facts covered"),
        Column("claim_f", float, "The harmonic mean of claim precision and recall.", label="Claim F"),
        Column("unsupported_claims", TUPLES, "Its best caption's claims that no reference makes."),
        Column("claim_list", f"struct({_CLAIM})[]", "The rows of the view `claims`.", shown=False),
    )  # fmt: skip
    findings = (
        _of_best("claim_precision", "Claim precision",
            "Of the objects, attributes and relations that a text asserts, the share that a reference "
            "asserts too. A true detail that no reference mentions counts against it.",
            headline=("single", "paragraph"), question="true", priority=30, sentence=_PRECISION,
            short_label="of claims supported", counterweight="claim_recall", gist=_PRECISION_GIST),
        _of_best("claim_recall", "Claim recall",
            "Of what the references assert, the share that the text asserts.",
            headline=("paragraph",), question="true", counterweight="claim_precision",
            short_label="of the references' facts covered",
            sentence="The captions cover {%} of the facts in the references."),
        _of_best("claim_f", "Claim F",
            "The harmonic mean of claim precision and recall, averaged over images.",
            headline=("paragraph",), question="good", priority=20, counterweight="claim_recall",
            sentence="Claim F, which weighs the claims that the references support against the facts that "
            "are covered, is {} out of 1.",
            gist="Agreement with the references' claims, from 0 to 1; it does not tell what is false."),
        _of_ten("claim_precision_ten_best", "Claim precision of the ten best",
            "Of all that an image's ten best captions assert, the share that a reference asserts too.",
            f"sum(if(claim_f is null, null, len({_SUPPORTED}))) / "
            "sum(if(claim_f is null, null, len(claim_list)))",
            headline=True, priority=30, sentence=_PRECISION, short_label="of claims supported",
            counterweight="supported_claims_per_image", gist=_PRECISION_GIST),
        _of_ten("supported_claims_per_image", "Supported claims per image",
            "The different claims of an image's ten best captions that a reference makes too.",
            f"avg(if(claim_f is null, null, len(list_distinct({_SUPPORTED}))))", "count",
            counterweight="claim_precision_ten_best", sentence="They confirm {} different claims an image.",
            short_label="supported claims an image"),
    )  # fmt: skip

    def signature(self) -> str:
        return f"{CLAIMS_SIGNATURE}|{SENTENCES_SIGNATURE}|{self.spice_signature()}"

    def compute(self, items: list[ImageItem], context: Context) -> Iterator[Row]:
        from capscope.metrics.claims.extraction import find_claims
        from capscope.metrics.claims.support import Support
        from capscope.metrics.spice.parser import SHIPPED, load_parser

        texts = list(
            {text for image in items for text in (*image.texts[:MOST_CAPTIONS], *image.reference_texts)}
        )
        found = find_claims(texts, load_parser(self.parser or SHIPPED), known_sentences(texts, context))
        claims = dict(zip(texts, found, strict=True))
        for image in items:
            support = Support(one for text in image.reference_texts for one in chain(*claims[text]))
            listed = [
                (rank, number, claim, support.holds(claim) if image.references else None)
                for rank, text in enumerate(image.texts[:MOST_CAPTIONS], 1)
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
