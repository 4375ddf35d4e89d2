"""Verdicts on made-up tables, which reach every case: none contradicts itself or the tests behind it."""

import re
from itertools import combinations
from types import SimpleNamespace

import numpy as np

from capscope.analyses.finding import Finding
from capscope.report.compare.scores import Group, Table
from capscope.report.compare.verdict import verdicts
from capscope.warehouse.resampling import Figure

RUN = r"run\d"
HEADLINES = {
    rf"{RUN} is best\.": "is best: it has the",
    rf"{RUN}(, {RUN})? and ({RUN}|\d more) cannot be told apart\.": "cannot be told apart from it",
    rf"{RUN}(, {RUN})? and ({RUN}|\d more) lead, and cannot be told apart\.": "cannot be told apart from it",
    rf"{RUN} leads, but not beyond chance\.": "but cannot be told apart from run",
    rf"{RUN} leads, and beats {RUN}\.": "and is better than run",
    rf"{RUN} leads, but that was not tested\.": "but that was not tested",
    rf"No run is best: {RUN} invents least, but says much less\.": "leads, but is far behind",
    rf"No run is best: {RUN} leads, but at a high price\.": "leads, but is far behind",
    r"No run is best: .* (was|were) not measured\.": "There is no value",
    r"Too few images to tell\.": "too few images",
    r"These runs cannot be ranked\.": "No run is ranked",
}


def made_up(seed):
    random = np.random.default_rng(seed)
    count, better = random.integers(2, 6), random.choice(["higher", "lower"])
    lead = Finding("lead", "Lead", "", better=better, question="true", counterweight="said")
    known = {"lead": lead, "said": Finding("said", "Said", "", better="higher")}
    group = Group.__new__(Group)
    group.name, group.image_count, group.drawn = None, 50, [{}] * count
    images = 50 if random.random() < 0.95 else 3
    group.figures = [
        {"said": Figure(1 if random.random() < 0.9 else 0.5, 50)}
        | ({"lead": Figure(random.integers(4), images)} if run == 0 or random.random() < 0.95 else {})
        for run in range(count)
    ]
    footings = {"lead": [random.random() < 0.02 for _ in range(count)], "said": [0] * count}
    baseline = None if random.random() < 0.4 else random.integers(count)
    table = Table([f"run{run}" for run in range(count)], [lead], [group], baseline, footings, known)
    values = {run: own["lead"].value for run, own in enumerate(group.figures) if "lead" in own}
    table.p_values = {
        (None, "lead", (a, b)): 0.01 if values[a] != values[b] and random.random() < 0.7 else 0.5
        for a, b in combinations(values, 2)
        if baseline in (None, a, b) and seed % 20
    }
    return table, values


def test_no_verdict_contradicts_itself_or_sets_a_run_against_itself():
    met = set()
    for seed in range(2000):
        table, values = made_up(seed)
        sides = [SimpleNamespace(lacks=lambda _: [])] * len(table.runs)
        [found] = verdicts(table, sides, "single")
        headline, sentence, best = found["headline"], found["sentence"], found["best"]
        [case] = (one for one in HEADLINES if re.fullmatch(one, headline))
        met.add(case)
        assert HEADLINES[case] in sentence and "Lead" not in headline, found
        for part in [headline, *sentence.split(". ")]:
            named = re.findall(RUN, part)
            assert len(named) == len({*named}), found
        assert (" is best: it" in sentence) == headline.endswith(" is best.") == (len(best) == 1), found
        assert not best or (re.match(best[0], headline) and re.match(best[0], sentence)), found
        if len(best) == 1:
            top = table.runs.index(best[0])
            assert "told apart" not in sentence and len(values) == len(table.runs), found
            assert all(table.differ("lead", top, run) for run in values if run != top), found
    assert met == {*HEADLINES}


def test_a_lead_that_no_table_shows_is_given_its_size():
    table, _ = made_up(0)
    table.runs, table.baseline, table.footings = ["a", "b"], None, {"lead": [0, 0], "said": [0, 0]}
    table.p_values = {(None, "lead", (0, 1)): 0.01}
    for gap, end in ((0.0002, " is best, but only by 0.0002."), (0.02, " is best.")):
        table.whole.figures = [{"lead": Figure(value, 50)} for value in (0.2, 0.2 + gap)]
        [found] = verdicts(table, [SimpleNamespace()] * 2, "single")
        assert found["headline"][1:] == end
