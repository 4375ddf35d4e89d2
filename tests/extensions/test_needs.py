"""What an analysis reads without declaring it is an error, and what it cannot count is counted."""

import pytest

from capscope import api

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ANALYSIS = """
class Mine(Analysis):
    name, level, columns = "mine", %r, [Column(%r, float, "A number.")]

    def compute(self, items, context):
        return [%s for item in items]
"""


@pytest.mark.parametrize(
    ("level", "value", "cure"),
    [
        ("image", "len(item.reference_texts)", 'needs = \\["references"\\]'),
        ("caption", "len(item.image.references)", 'needs = \\["references"\\]'),
        ("run", "len(item.objects or ())", 'needs = \\["objects"\\]'),
        ("image", "bool(item.photo_key)", 'needs = \\["images"\\]'),
        ("image", "context.has('references')", "references, so it must have that among its needs"),
        ("phrase", "len(context.vocabulary or ())", "model, so it must have that among its needs"),
        ("caption", "item.results['spice']", "add the analysis that gives it to `needs`"),
        ("image", "item.results.get('spice', 0)", "add the analysis that gives it to `needs`"),
    ],
)
def test_an_input_that_needs_lacks_is_an_error(study, level, value, cure):
    file = study.write("mine.py", ANALYSIS % (level, "n", f"{{'n': {value}}}"))
    with pytest.raises(api.RunFailedError, match=cure):
        study.imported(references=study.scenes.references, analysis=file)
    assert study.column("select value from findings where finding in ('n', 'n_mean')") == []


@pytest.mark.parametrize(
    ("level", "text", "count"),
    [("phrase", "item", 2), ("caption", "item.text", 2), ("image", "item.texts[0]", 2)],
)
def test_nan_is_counted_and_shown(study, level, text, count):
    file = study.write("mine.py", ANALYSIS % (level, "n", f"{{'n': float('nan' if 'red' in {text} else 3)}}"))
    result = study.imported(analysis=file)
    assert (result.findings["n_mean"], result.findings["n_nan_count"]) == (3, count)
    warning = f"values of n that are NaN or infinite, and count in no figure: {count}"
    assert warning in result.warnings and warning in api.compare(result, result).warnings


def test_a_finding_that_is_no_number_is_named(study):
    finding = "    findings = [Finding('ratio', 'Ratio', 'A ratio.', 'sum(n) / sum(n)')]\n"
    source = "from capscope.api import Finding" + ANALYSIS % ("caption", "n", "{'n': 0}") + finding
    result = study.imported(analysis=study.write("mine.py", source))
    assert "the finding ratio has no value: its formula gives null, NaN or infinity" in result.warnings


@pytest.mark.parametrize("name", ["median_length", "distinct", "max_words"])
def test_a_columns_name_does_not_cost_it_its_interval(study, name):
    study.imported(
        analysis=study.write("mine.py", ANALYSIS % ("caption", name, f"{{{name!r}: len(item.text)}}"))
    )
    assert study.column(f"select low < high from findings where finding = '{name}_mean'") == [True]
