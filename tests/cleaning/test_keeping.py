"""`curate`."""

import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscope import api
from capscope.base.errors import InputError
from capscope.metrics.keeping import Candidate, Rules, decide
from support.training_sets import FAULTS, clean_captions, write_shards

TRUE = ["A red bus waits here.", "Two people cross the road.", "Trees line a street.", "Clouds fill the sky."]
FALSE = ["A giraffe eats some leaves.", "One unicorn jumps a gate."]
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def judged(number, sentences, believed=0.9):
    verdicts = [
        (0.2, True) if one in FALSE else (believed, False) if one in TRUE else (None, None)
        for one in sentences
    ]
    return Candidate((number,), " ".join(sentences), {}, verdicts)


@pytest.mark.parametrize(
    ("better", "worse"),
    [
        (TRUE[:2], [TRUE[0], FALSE[0]]),
        (TRUE[:1], [TRUE[0], FALSE[0]]),
        (TRUE[:1], FALSE[:1]),
        (TRUE[:2], TRUE[:1]),
        (TRUE[:2], [TRUE[0]] * 3),
        (TRUE[:1], TRUE[:2] + FALSE),
        ([*TRUE, FALSE[0]], TRUE[:1]),
        ([TRUE[0], FALSE[0]], ["What a lovely photo."]),
    ],
)
def test_the_truer_wins_and_neither_silence_nor_length_does(better, worse):
    for texts in ((better, worse), (worse, better)):
        [kept] = decide([judged(*pair) for pair in enumerate(texts)], Rules())
        assert (kept.text, kept.reason) == (" ".join(better), "truer")


def test_of_two_true_captions_the_more_believed_wins():
    assert decide([judged(0, TRUE[2:3], 0.8), judged(1, TRUE[3:], 0.9)], Rules())[0].group == (1,)


@given(st.lists(st.lists(st.sampled_from(TRUE + FALSE), min_size=1, unique=True), min_size=1, max_size=4))
def test_one_caption_is_kept_every_other_has_a_reason_and_a_trim_leaves_nothing_false(texts):
    offered = [judged(*pair) for pair in enumerate(texts)]
    kept = decide(offered, Rules(trims=True))
    assert len(kept) == any(one in TRUE for own in texts for one in own)
    assert all(one.reason and (one.decision != "dropped") == any(one is k for k in kept) for one in offered)
    assert not any(false in one.text for one in kept for false in FALSE)


def test_the_account_has_every_caption(cleaning, shards):
    cleaning.imported(shards)
    printed = cleaning("curate", "noisy", "--name", "clean", "--trim").stdout
    assert {int(key): text for key, text in cleaning.captions("clean").items()} == clean_captions()
    assert "Of 24 captions: 19 kept, 2 trimmed and 3 dropped. Of 24 photos, 21 kept a caption." in printed
    assert "1 dropped from 'noisy': defect: refusal" in printed
    [row] = cleaning.rows("from decisions where image_id = '00016'")
    assert (row["source_caption"], row["caption"]) == (FAULTS[16][1].strip(), clean_captions()[16])
    assert (row["decision"], row["reason"], row["detail"]) == ("trimmed", "removed: repeat", "5 repeats")
    joined = "select count(*) from decisions inner join captions using (run, caption_id, caption)"
    assert cleaning.column(joined) == [21]
    assert len(cleaning.curated("noisy", name="strict")) == 24 - len(FAULTS)
    assert "Nothing was left to compute" in cleaning("rerun", "clean").stdout
    assert "pass --replace" in cleaning("curate", "noisy", "--name", "clean", status=2).stderr


def test_keep_and_prefer_take_sql(cleaning):
    cleaning.imported({"1": "A dog runs.", "2": "A cat sits on a", "3": "A cow."}, "a")
    cleaning.imported({"1": "A brown dog runs fast.", "2": "A cat.", "4": "IMG_0001.jpg"}, "b")
    cases = [
        ({}, ["A dog runs.", "A cat.", "A cow."]),
        ({"prefer": "length(caption)"}, ["A brown dog runs fast.", "A cat.", "A cow."]),
        ({"prefer": "length(caption) asc"}, ["A dog runs.", "A cat.", "A cow."]),
        ({"prefer": "run = 'b'", "keep": "caption not like '%cow%'"}, ["A brown dog runs fast.", "A cat."]),
        ({"keep": "length(caption) > 8"}, ["A dog runs."]),
        ({"keep": "true"}, ["A dog runs.", "A cat.", "A cow.", "IMG_0001.jpg"]),
        ({"keep": "list_contains(defects, 'cut_off')"}, ["A cat sits on a"]),
        ({"keep": "rank > 1"}, []),
    ]
    for options, texts in cases:
        kept = cleaning.curated("a", "b", replace=True, **options)
        assert ([kept[key] for key in sorted(kept)], len(cleaning.reasons())) == (texts, 6)
    assert "0 captions of 0 images" in cleaning("rerun", "clean").stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": "lenght(caption) > 1"}, "--keep 'lenght.*is no SQL"),
        ({"keep": " "}, "--keep is empty"),
        ({"keep": "not is_false"}, "null for every caption"),
        ({"prefer": "caption"}, "not a number"),
        ({"prefer": "p_true"}, "null for every caption"),
        ({"name": "noisy"}, "name a new one"),
    ],
)
def test_a_wrong_request_is_refused_before_any_work(cleaning, options, message):
    cleaning.imported({"1": "A dog."})
    with pytest.raises(InputError, match=message):
        cleaning.curated("noisy", **options)
    assert cleaning.column("select run from runs") == ["noisy"]


def test_two_photos_under_one_id_are_refused(cleaning, tmp_path):
    folder = write_shards(tmp_path / "set", 12, restarting=True)
    for name in ("00", "01"):
        cleaning.imported(folder / f"{name}.tar", name)
    with pytest.raises(InputError, match="different photos under 6 ids"):
        cleaning.curated("00", "01")


def test_judged_runs_give_the_truer_caption_and_their_verdicts(judging, tmp_path):
    options = {"judge_calibration": judging.calibration()}
    first = {
        "red": "A red bus waits. A giraffe stands nearby. It eats leaves. The road is wet.",
        "green": "A unicorn.",
    }
    judging.imported(first | {"blue": "A blue bus waits on a road. A man opens the door."}, "a", **options)
    judging.imported({"red": "A unicorn jumps.", "green": "A giraffe.", "blue": "A bus."}, "b", **options)
    judging.chat.asked.clear()
    result = api.curate("b", "a", name="clean", trim=True, warehouse=judging.warehouse, executor="inline")
    kept = judging.rows(
        "select caption, is_false, p_true from caption_analysis where run = 'clean' order by all"
    )
    assert [one["caption"][:40] for one in kept] == [
        "A blue bus waits on a road. A man opens ",
        "A red bus waits. The road is wet.",
    ]
    assert [(one["is_false"], round(one["p_true"], 3)) for one in kept] == [(False, 0.9)] * 2
    assert (result.findings["false_sentences_percent"], judging.chat.asked) == (0, [])
    assert judging.column("select reason from decisions where image_id = 'green'") == ["judged false"] * 2
    claims = "select distinct claim[1] from claims where run = 'clean' and image_id = 'red' and p_true > 0.5"
    assert sorted(judging.column(claims)) == ["bus", "road"]
    assert "flatter this run" in judging("rerun", "clean").stdout
    assert "Sentences judged false" in judging("compare", "a", "clean").stdout


def test_a_lenient_judge_does_not_win_by_default(judging):
    judging.imported({"red": "A red bus."}, "a", judge_calibration=judging.calibration())
    judging.imported({"red": "A red bus waits."}, "b", judge="openai:other")
    assert "different judges" in judging("curate", "a", "b", "--name", "clean", status=2).stderr
    judging("curate", "a", "b", "--name", "clean", "--prefer", "run = 'a'")
    assert judging.column("select caption from captions where run = 'clean'") == ["A red bus."]


def test_new_captions_are_judged_as_the_old_were(judging):
    judging.imported(
        {"red": "A giraffe.", "blue": "A blue bus."}, "a", judge_calibration=judging.calibration()
    )
    own = {"warehouse": judging.warehouse, "from_run": "a", "only": "is_false"}
    result = api.run(model=lambda images: ["A red bus."] * len(images), **own)
    assert result.findings["false_sentences_percent"] == 0
    judging("curate", "a", "a-again", "--name", "clean")
    assert judging.column("select caption from captions where run = 'clean' order by 1") == [
        "A blue bus.",
        "A red bus.",
    ]
    unjudged = api.run(model=lambda images: ["A bus."] * len(images), name="b", without="judge", **own)
    assert "p_true" not in unjudged.findings
    assert "'b' had no judge" in judging("curate", "a", "b", "--name", "mixed").stderr
    assert judging.column("select caption from captions where run = 'mixed' order by 1") == [
        "A blue bus.",
        "A bus.",
    ]


def test_a_dense_run_keeps_its_selected_set_and_rivals_keep_one(cleaning, data):
    outputs = data / "densecap-outputs"
    given = {"references": outputs / "train2014_references.json", "images": outputs / "images", "limit": 6}
    cleaning.imported(outputs / "train2014_50.results.json", **given)
    cleaning.curated("noisy", shard_size=4)
    query = "select image_id, caption, x, score from caption_analysis where run = ? and {} order by 1, rank"
    selected = cleaning.rows(query.format("is_selected and not has_defect"), "noisy")
    assert cleaning.rows(query.format("true"), "clean") == selected and len(selected) > 12
    counts = "select count(*) from decisions union all select count(*) from captions where run = 'noisy'"
    assert len({*cleaning.column(counts)}) == 1
    assert len({*cleaning.column("select scored_count from runs")}) == 1
    cleaning.exported("parquet")
    rows = pq.read_table(cleaning.folder / "parquet").to_pylist()
    written = {
        (row["image_id"], text, box[0])
        for row in rows
        for text, box in zip(row["captions"], row["boxes"], strict=True)
    }
    assert written == {(one["image_id"], one["caption"], one["x"]) for one in selected}
    cleaning.imported(
        {"1": ["A dog is running on the", *(f"{one[:-1]} in the middle of town." for one in TRUE)]}, "five"
    )
    assert cleaning.curated("five", name="one") == {"1": "A red bus waits here in the middle of town."}
    assert cleaning.column("select caption_count from runs where run = 'one'") == [1]
