"""A user's analyses: their levels, needs and options, their faults, and their names."""

import re

import pytest

from capscope import api
from capscope.analyses import registry
from capscope.analyses.base import Analysis
from capscope.analyses.declaration import Column
from capscope.analyses.finding import Finding
from capscope.tasks.results import _fitted
from capscope.warehouse import catalogue

LEVELS = """
class Letters(Analysis):
    name, level, needs = "letters", "phrase", ["corpus"]
    columns = [Column("letters", int, "Letters."), Column("edits", int, "Edits.")]
    times: int = option(1, "A factor.")

    def compute(self, items, context):
        found = context.corpus.query(items)
        return [{"letters": self.times * len(t), "edits": n.levenshtein} for t, n in zip(items, found)]

class Shared(Analysis):
    name, needs = "shared", ["references", "letters", "novelty"]
    columns = [Column("told", bool, "A reference."), Column("both", float, "A sum.")]
    findings = [Finding("told_percent", "Told", "Told.", "100 * avg(told)", "%", better="higher")]

    def compute(self, items, context):
        for item in items:
            both = item.results["letters"] + item.results["levenshtein"]
            yield {"told": item.text in item.image.reference_texts, "both": both}

class Area(Analysis):
    name, level, needs = "area", "image", ["images", "scores"]
    columns = [
        Column("area", int, "Pixels."),
        Column("twice", float, "Twice SPICE."),
        Column("place", int, "From the end.", per_caption=True),
    ]

    def compute(self, items, context):
        for item in items:
            (width, height), places = item.photo().size, list(range(len(item.texts), 0, -1))
            yield {"area": width * height, "twice": 2 * item.results["spice_all"], "place": places}

class Total(Analysis):
    name, level, needs = "total", "run", ["area"]
    columns = [Column("total_area", int, "All pixels.")]

    def compute(self, items, context):
        return {"total_area": sum(item.results["area"] for item in items)}

class Order(Analysis):
    name, level = "order", "run"
    columns = [Column("image_id", str, "The image."), Column("order", int, "Its place.")]

    def compute(self, items, context):
        return [{"image_id": item.image_id, "order": place} for place, item in enumerate(items)]
"""
ONE = """
class Mine(Analysis):
    name, columns = {name!r}, [Column({column!r}, int, "Mine.")]
    {more}

    def compute(self, items, context):
        return {answer}
"""


def mine(study, name="mine", column="n", more="", answer=None):
    answer = answer or f"[{{{column!r}: 7}} for _ in items]"
    return study.write("mine.py", ONE.format(name=name, column=column, more=more, answer=answer))


def test_each_level_gets_what_it_needs(study):
    result = study.imported(
        references={"00": ["a red dog"], "01": ["a car"], "02": ["a man"]},
        training_captions=["a red dog", "a man"],
        images=study.scenes.images,
        analysis=study.write("levels.py", LEVELS),
        analysis_options={"times": "2"},
    )
    assert study.rows(
        'select letters, edits, told, "both", place from caption_analysis order by image_id, rank'
    ) == [(18, 0, True, 18, 2), (10, 1, False, 11, 1), (36, 3, False, 39, 1), (10, 0, True, 10, 1)]
    assert study.rows(
        'select area, twice = 2 * spice_all, "order" from image_analysis order by image_id'
    ) == [(10800, True, place) for place in range(3)]
    wanted = {"told_percent": 50, "letters_mean": 18.5, "total_area": 32400, "order_mean": 1}
    assert {name: result.findings[name] for name in wanted} == wanted

    bare = study.imported(name="bare", analysis=study.folder / "levels.py")
    assert bare.skipped["area"] == "it needs --images and --references"
    assert "area_mean" not in bare.findings and bare.findings["order_mean"] == 1


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"name": "references"}, "the name references is taken"),
        ({"column": "rank"}, "capscope has a column rank"),
        ({"more": "findings = [Finding('f', '', '', 'avg(n)', sentence='{}')]"}, "a sentence needs one"),
        ({"more": "findings = [Finding('f', '', '', 'avg(n)', kinds=['long'])]"}, "kinds and headline are"),
        ({"more": "findings = [Finding('f', '', '', 'max(n)', images='select m')]"}, "the SQL of mine fails"),
        ({"more": "findings = [Finding('f', '', '', 'avg(n')]"}, "the SQL of mine fails"),
        ({"more": "findings = [Finding('f', '', '', 'avg(m)')]"}, "the SQL of mine fails"),
        ({"more": "needs = ['photos']"}, "needs 'photos', which is none of"),
        ({"more": "level = 'word'"}, "the level of mine must be one of"),
        ({"more": "1 / 0"}, "mine.py, line 5: ZeroDivisionError"),
        ({"more": "k: int = option(..., 'Required.')"}, "k: field required"),
        ({"more": "columns = Column('n', int, '')"}, "the columns of mine must be a list"),
        ({"more": "findings = ['n']"}, "the findings of mine must be a list"),
    ],
)
def test_a_faulty_declaration_is_refused_in_one_line(study, parts, message):
    with pytest.raises(api.InputError, match=re.escape(message)) as caught:
        study.imported(analysis=mine(study, **parts))
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ("[{'n': 2.5} for _ in items]", "n of mine has the type bigint, and cannot hold 2.5"),
        ("[{'n': 1}]", "gave 1 results for 4 items"),
        ("[{'n': 1 // 0}]", r"mine.py, line 8: ZeroDivisionError"),
    ],
)
def test_a_faulty_answer_stores_nothing(study, answer, message):
    with pytest.raises(api.RunFailedError, match=message):
        study.imported(analysis=mine(study, answer=answer))
    assert study.column("select n from caption_analysis") == [None] * 4


def test_values_are_stored_whole_or_refused():
    given = [(2.0, "bigint"), (True, "double"), (1, "boolean"), ((1, float("nan")), "double[]")]
    assert repr([_fitted(*pair, "") for pair in given]) == "[2, 1.0, True, [1.0, None]]"
    for pair in [([0.5], "integer[]"), ("red", "varchar[]"), (0.5, "boolean"), ("2", "double")]:
        with pytest.raises(api.InputError, match="cannot hold"):
            _fitted(*pair, "")


def test_a_users_names_win_over_the_built_in_ones(study):
    references = {image: ["a red dog"] for image in study.captions}
    more = "findings = [Finding('cider', 'Mine', '', 'avg(spice)')]"
    usual = study.imported(name="usual", references=references).findings
    found = study.imported(references=references, analysis=mine(study, column="spice", more=more)).findings
    assert found["cider"] == 7 and found["spice"] == usual["spice"]
    assert "spice_caption_mean" in usual.keys() - found.keys()


def test_the_refused_columns_are_all_those_that_the_views_have_of_themselves(study):
    study.imported()
    declared = {column.name for one in registry.built_in().values() for column in one.declaration.columns}
    for view in ("caption_analysis", "image_analysis"):
        assert {
            *study.column(f"select column_name from (describe {view})")
        } - declared <= registry.OWN_COLUMNS


class Later(Analysis):
    name, columns = "later", (Column("n", int, "Built in."), Column("m", int, "Built in."))
    findings = (
        Finding("n_mean", "", "", "select 100"),
        Finding("n_sum", "", "", "sum(n)"),
        Finding("m_sum", "", "", "sum(m)"),
    )

    def compute(self, items, context):
        return [{"n": 1, "m": 2} for _ in items]


@pytest.fixture
def later_release(monkeypatch):
    monkeypatch.setitem(registry.built_in(), "later", registry.Found(Later, Later.declaration(), "later"))
    catalogue._built_in.cache_clear()
    yield
    catalogue._built_in.cache_clear()


def test_a_users_names_win_over_those_of_a_later_release(study, later_release):
    answer = "[{'n': 7} if item.rank == 1 else None for item in items]"
    plain = study.imported(name="plain")
    for name, others in [("mine", {"m_sum": 8}), ("later", {})]:
        own = study.imported(name=name, analysis=mine(study, name, answer=answer))
        assert {k: v for k, v in own.findings.items() if k[1] == "_"} == {"n_mean": 7} | others
    assert dict(
        study.rows("select run, list(n order by image_id, rank) from caption_analysis group by 1")
    ) == {
        "plain": [1, 1, 1, 1],
        "mine": [7, None, 7, 7],
        "later": [7, None, 7, 7],
    }
    assert plain.findings["n_sum"] == 4
    assert "another analysis gives n_mean" in api.compare(plain, own).warnings[-1]


def test_an_analysis_may_call_its_options_model_and_note(tmp_path):
    (file := tmp_path / "named.py").write_text(
        "from capscope.api import Analysis, Column, option\n"
        "class Named(Analysis):\n"
        "    name, columns = 'named', [Column('letters', int, 'Letters.')]\n"
        "    model: str = option('small', 'A model.')\n"
        "    note: str = option('abc', 'A note.')\n"
        "    def compute(self, items, context):\n"
        "        return [{'letters': len(self.model + self.note)} for _ in items]\n"
    )
    said = {"1": "a dog"}
    assert api.import_run(said, analysis=file, warehouse=tmp_path / "w").findings["letters_mean"] == 8
    assert api.score(said, metrics=file).scores["letters_mean"] == 8
