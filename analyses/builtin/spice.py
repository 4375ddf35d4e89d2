"""Each caption's overlap with the references, its SPICE and its delta, and the distinct set."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

from capscope.analyses.base import Context, ImageItem, Row
from capscope.analyses.builtin.phrases import TUPLES, Parses, UsesParser, stored_parses
from capscope.analyses.builtin.standard_scores import score_finding
from capscope.analyses.declaration import Column
from capscope.analyses.finding import DENSE, Finding
from capscope.metrics.overlap import nearest_references
from capscope.sql import read_sql

_KINDS = {"object": "objects", "attribute": "attributes", "relation": "relations"}
_RARE_KINDS = {"color": ("colours", "name"), "count": ("counts", "give"), "size": ("sizes", "give")}
_DISTINCT_COUNT = "len(list_filter(own.caption_scores, lambda one: one.spice_delta > 0))"
_CREATIVE, _MEMORISED = "avg(if(is_creative, spice, null))", "avg(if(not is_creative, spice, null))"
_VARIANCES = "(avg(spice ^ 2) - avg(spice) ^ 2) * (avg(mso_reference ^ 2) - avg(mso_reference) ^ 2)"
_COVARIANCE = "(avg(spice * mso_reference) - avg(spice) * avg(mso_reference))"
_TEST = read_sql("queries/kolmogorov_smirnov")

_each = partial(Column, per_caption=True)
_overlap = partial(Finding, topic="Overlap", source="caption_analysis")
_single = partial(Finding, source="caption_analysis")
_by_novelty = partial(_single, needs=("references", "training"))
_by_kind = partial(Finding, topic="SPICE by kind", better="higher")
_distinct = partial(Finding, topic="Distinct set", kinds=DENSE)
_REPEATS = "redundant_percent", "{} % of the captions are repeats, and a repeated caption is seldom distinct."
_of_distinct = partial(_distinct, of_captions="distinct", caveat=_REPEATS)
_of_set = partial(Column, kinds=DENSE)
_GIST = "Agreement with the references' facts, from 0 to 1; a person's COCO caption gets about 0.2."


class Spice(UsesParser):
    """An image's captions against its references."""

    name, level, needs, reads, topic = "scores", "image", ("references", "phrases"), "texts", "SPICE"
    signed_as = ("spice",)
    shard_name, activity = "spice", "score with SPICE"
    columns = (
        _of_set("distinct_count", int, "Size of the distinct set C*.", sql=_DISTINCT_COUNT,
            label="Distinct captions"),
        _of_set("spice_all", float, "f(C): SPICE of all the image's captions, pooled.", label="SPICE of all"),
        _of_set("spice_distinct", float, "f(C*): SPICE of the distinct set.", label="SPICE of the distinct"),
        _of_set("distinct_ratio", float, "f(C*) / f(C); null where f(C) is 0.",
            sql="own.spice_distinct / nullif(own.spice_all, 0)", label="SPICE of the distinct, over all"),
        *(Column(f"spice_{kind}", float, f"f(C) over {plural}; null if the references have none.",
            label=f"SPICE on {plural}")
            for kind, plural in (_KINDS | {kind: words[0] for kind, words in _RARE_KINDS.items()}).items()),
        Column("matched_tuples", TUPLES, "The captions' merged tuples that a reference confirms.",
            shown=False),
        Column("wrong_tuples", TUPLES, "The captions' merged tuples that no reference confirms.",
            shown=False),
        Column("missed_tuples", TUPLES, "The references' merged tuples that no caption has.", shown=False),
        _each("mso_reference", float, "Maximum sets overlap with a reference of its image.",
            label="Words shared with a reference"),
        _each("nearest_reference", str, "The reference with that overlap; null if it is 0."),
        _each("spice", float, "SPICE of this caption alone.", label="SPICE"),
        _each("spice_delta", float, "f(C) minus f(C without this caption).", kinds=DENSE,
            label="Δ, what a caption adds"),
        _each("is_distinct", bool, "Whether its delta is above 0: it is in the distinct set C*.",
            sql="own.spice_delta > 0", kinds=DENSE, label="Share of distinct captions"),
    )  # fmt: skip
    tallies = {"spice_steps": read_sql("queries/spice_steps")}
    findings = (
        _overlap("mso_reference_mean", "Mean MSO against references",
            "How far a caption shares its words with the closest human reference of its image.",
            "avg(mso_reference)", better="higher", published=(0.14, "0.14")),
        _overlap("mso_reference_0_percent", "MSO = 0 against references",
            "Captions that share no word with any reference: wrong, or about something nobody mentioned.",
            "100 * avg(mso_reference = 0)", "%", better="lower", published=(35.59, "35.59 %")),
        _overlap("mso_reference_above_half_percent", "MSO > 0.5 against references",
            "Captions that come close to restating a reference.",
            "100 * avg(mso_reference > 0.5)", "%", better="higher", published=(1.29, "1.29 %")),
        _single("spice_caption_mean", "Mean single-caption SPICE",
            "The SPICE of one caption alone against all of its image's references.",
            "avg(spice)", better="higher", kinds=DENSE),
        _single("spice_0_percent", "Single-caption SPICE = 0",
            "Captions of which the references confirm no object, attribute or relation.",
            "100 * avg(spice = 0)", "%", better="lower", published=(50, "nearly half"), question="true",
            sentence="{} of the captions state nothing that a reference confirms.",
            short_label="unconfirmed"),
        _single("spice_0_with_overlap_percent", "SPICE = 0 with MSO > 0",
            "Captions that share a word with a reference, but no fact.",
            "100 * avg(spice = 0 and mso_reference > 0)", "%", published=(15, "15 %")),
        _single("spice_mso_correlation", "Correlation of SPICE and MSO",
            "Pearson's correlation over captions: how well plain word overlap stands in for SPICE.",
            f"if({_VARIANCES} > 1e-15, {_COVARIANCE} / sqrt({_VARIANCES}), null)", published=(0.77, "0.77")),
        _by_novelty("spice_creative_mean", "SPICE of creative captions",
            "Mean single-caption SPICE of the captions that equal no training caption.", _CREATIVE),
        _by_novelty("spice_memorised_mean", "SPICE of memorised captions",
            "Mean single-caption SPICE of the captions that equal a training caption.", _MEMORISED),
        _by_novelty("spice_creative_minus_memorised", "SPICE, creative minus memorised",
            "An interval that holds 0 means that new captions are neither better nor worse than copied ones.",
            f"{_CREATIVE} - {_MEMORISED}", published=(0, "the same")),
        _by_novelty("spice_creative_ks_statistic", "SPICE, creative against memorised: KS distance",
            "The widest gap between the SPICE distributions of creative and memorised captions; 0 is none.",
            f"select statistic from ({_TEST})"),
        _by_novelty("spice_creative_ks_p_value", "SPICE, creative against memorised: KS p-value",
            "Of the Kolmogorov-Smirnov test. It is asymptotic, and takes captions as independent.",
            f"select p_value from ({_TEST})"),
        Finding("spice_all_mean", "SPICE of all captions, f(C)",
            "The SPICE of an image's captions pooled. Facts that no reference mentions count against it.",
            "avg(spice_all)", better="higher", kinds=DENSE, headline=True, question="good", priority=10,
            sentence="SPICE, the agreement with the references' facts, is {} out of 1.",
            plain_label="SPICE of all captions", short_label="SPICE", measure="spice_all", gist=_GIST),
        *(_by_kind(f"spice_{kind}_mean", f"f(C) on {plural}", f"f(C) over {kind} tuples alone.",
            f"avg(spice_{kind})") for kind, plural in _KINDS.items()),
        *(_by_kind(f"spice_{kind}_mean", f"f(C) on {plural}",
            f"f(C) over {plural}, on the images whose references {verb} one.",
            f"avg(spice_{kind})") for kind, (plural, verb) in _RARE_KINDS.items()),
        score_finding("spice", "SPICE", "The F-score, from 0 to 1, of the facts of each image's best caption "
            "against those of the references. A person's COCO caption gets about 0.2.",
            headline=("single", "paragraph"), priority=40, gist=_GIST,
            sentence="SPICE, the agreement with the references' facts, is {} out of 1."),
        _distinct("distinct_size_mean", "Size of C*, mean",
            "Captions per image whose removal would lower f(C): the distinct set C*.",
            "avg(distinct_count)", "count", published=(10.24, "10.24"), caveat=_REPEATS),
        _distinct("distinct_size_median", "Size of C*, median",
            "Half of the images have at most this many distinct captions.",
            "median(distinct_count)", "count", published=(4, "4")),
        _distinct("distinct_size_max", "Size of C*, maximum", "The largest distinct set of any image.",
            f"select max({_DISTINCT_COUNT}) from staging.scores as own", "count", published=(107, "107")),
        _of_distinct("spice_distinct_mean", "SPICE of the distinct set, f(C*)",
            "The pooled SPICE of the distinct set. It loses every fact that two captions share.",
            "avg(spice_distinct)", better="higher"),
        _of_distinct("distinct_ratio_mean", "f(C*) / f(C), mean of ratios",
            "Above 1, the distinct set alone says more than all captions. Images with f(C) = 0 have no "
            "ratio.",
            "avg(distinct_ratio)", published=(1.011, "1.011")),
        _of_distinct("distinct_ratio_of_means", "f(C*) / f(C), ratio of means",
            "Less swayed by images with a small f(C) than the mean of ratios. The thesis does not say which "
            "it used.", "sum(spice_distinct) / sum(spice_all)", published=(1.011, "1.011")),
    )  # fmt: skip

    def signature(self) -> dict[str, str]:
        return {"spice": self.spice_signature()}

    def compute(self, items: list[ImageItem], context: Context) -> Iterator[Row]:
        parses = stored_parses(items, context, with_references=True)
        return (spice_columns(image.texts, image.reference_texts, parses) for image in items)


def spice_columns(texts: list[str], reference_texts: list[str], parses: Parses) -> Row:
    from capscope.metrics.spice.scoring import References

    references = References(chain.from_iterable(parses[text] for text in reference_texts))
    captions = [parses[text] for text in texts]
    deltas = references.deltas(captions)
    detail = references.detail(list(chain.from_iterable(captions)))
    distinct = [one for tuples, delta in zip(captions, deltas, strict=True) if delta > 0 for one in tuples]
    overlaps = nearest_references(texts, reference_texts)
    return {
        "spice_all": detail.counts.f,
        "spice_distinct": references.counts(distinct).f,
        **{f"spice_{kind}": counts.f for kind, counts in detail.categories.items() if counts is not None},
        "matched_tuples": detail.matched,
        "wrong_tuples": detail.wrong,
        "missed_tuples": detail.missed,
        "mso_reference": [mso for mso, _ in overlaps],
        "nearest_reference": [nearest for _, nearest in overlaps],
        "spice": [references.counts(tuples).f for tuples in captions],
        "spice_delta": deltas,
    }
