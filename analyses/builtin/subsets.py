"""The selected captions beside other subsets, against the references."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

from capscope.analyses.base import Context, ImageItem, Row
from capscope.analyses.builtin.phrases import UsesParser, stored_parses
from capscope.analyses.declaration import Column
from capscope.analyses.finding import DENSE, Finding
from capscope.metrics.selection.signature import CURVE_SIZES

_finding = partial(Finding, kinds=DENSE)

_ORDERS = ["selected", "oracle", "top_k", "deduplicated_top_k", "random"]
# Every subset of a single caption is that caption.
_OF_ONE_CAPTION = f"""
select image_id, [1] as oracle_ranks,
    [{{method: one, subset_size: 1, spice: spice_all}} for one in {[*_ORDERS, "deduplicated"]}]
        as subset_scores,
    [{{method: one, sizes: sizes, scores: [spice_all for _ in sizes]}} for one in {_ORDERS}] as curves
from (select image_id, spice_all, {list(CURVE_SIZES)} as sizes from staging.scores)
semi join (select image_id from staging.stg_images where caption_count = 1) using (image_id)
"""


def _spice_of(method: str, meaning: str, label: str) -> Column:
    spice = f"list_filter(own.subset_scores, lambda one: one.method = '{method}')[1].spice"
    return Column(f"spice_{method}", float, meaning, sql=spice, label=label, kinds=DENSE)


def _baseline(method: str, label: str, meaning: str) -> Finding:
    formula = f"avg(if(method = '{method}', spice, null))"
    return _finding(f"spice_{method}_mean", label, f"A baseline: {meaning}", formula, source="subset_scores",
        of_captions=method.replace("_", " "))  # fmt: skip


class Subsets(UsesParser):
    """An image's selected captions beside other subsets, against its references."""

    name, level, needs = "subsets", "image", ("references", "phrases", "selections")
    topic, activity = "Selection", "score subsets"
    closed_form = _OF_ONE_CAPTION
    columns = (
        Column("oracle_ranks", "integer[]", "Ranks of the captions in the oracle subset.", shown=False),
        Column("subset_scores", "struct(method varchar, subset_size integer, spice double)[]",
            "Each method's subset size and pooled SPICE.", shown=False),
        Column("curves", "struct(method varchar, sizes integer[], scores double[])[]",
            "Each method's pooled SPICE at several subset sizes.", shown=False),
        _spice_of("selected", "Pooled SPICE of the selected captions.", "SPICE of the selected"),
        Column("oracle_count", int, "Size of the oracle subset.", sql="len(own.oracle_ranks)", kinds=DENSE),
        _spice_of("oracle", "Pooled SPICE of the oracle subset.", "SPICE of the oracle subset"),
        Column("is_oracle", bool, "Whether it is in the subset chosen greedily with the references.",
            per_caption=True, sql="list_contains(own.oracle_ranks, kept.rank)", kinds=DENSE),
    )  # fmt: skip
    findings = (
        _finding("spice_selected_mean", "SPICE of the selected captions",
            "What the output is worth once it has been pruned.",
            "avg(spice_selected)", better="higher", of_captions="selected", headline=True, question="good",
            priority=15, measure="spice_selected",
            sentence="The few that capscope selects without seeing the references have a SPICE of {}."),
        _finding("selected_ratio_of_means", "Selected against all captions",
            "How many times f(C) the selected captions score.", "sum(spice_selected) / sum(spice_all)",
            of_captions="selected"),
        _baseline("top_k", "SPICE of the top captions",
            "as many captions as are selected, best score first."),
        _baseline("deduplicated_top_k", "SPICE of the top captions, repeats skipped",
            "as many captions as are selected, best score first, each with a new set of words."),
        _baseline("random", "SPICE of random captions",
            "as many captions as are selected, drawn at random."),
        _baseline("deduplicated", "SPICE of all captions but repeats",
            "one caption for each set of words. Pooling already ignores repeats, so it stays near f(C)."),
        _finding("oracle_size_mean", "Size of the oracle subset",
            "Captions chosen greedily with the references, keeping one copy of a shared fact.",
            "avg(oracle_count)", "count", of_captions="oracle"),
        _finding("spice_oracle_mean", "SPICE of the oracle subset",
            "About the most that any selector could reach with these captions.", "avg(spice_oracle)",
            of_captions="oracle"),
    )  # fmt: skip

    def signature(self) -> str:
        return f"subsets:{self.version}|{self.spice_signature()}"

    def compute(self, items: list[ImageItem], context: Context) -> Iterator[Row]:
        from capscope.metrics.selection.selector import Selection
        from capscope.metrics.selection.subsets import compare_subsets
        from capscope.metrics.spice.scoring import References

        parses = stored_parses(items, context, with_references=True)
        for image in items:
            order = [rank - 1 for rank in image.results["choice_order"]]
            subsets = compare_subsets(
                image.texts,
                [parses[text] for text in image.texts],
                References(chain.from_iterable(parses[text] for text in image.reference_texts)),
                Selection(order, image.results["selected_count"]),
            )
            yield {
                "oracle_ranks": [place + 1 for place in subsets.oracle],
                "subset_scores": [(method, size, spice) for method, (size, spice) in subsets.scores.items()],
                "curves": [(method, CURVE_SIZES, scores) for method, scores in subsets.curves.items()],
            }
