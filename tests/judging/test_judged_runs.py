"""Runs, scores and reports with a judge behind a small server."""

import json
import re

import pytest
from PIL import Image
from scipy.special import expit, logit

from capscope import api
from capscope.base.errors import InputError, ScoringWarning
from support.chat_server import completion, failure
from support.command import INLINE, ON_PREFECT
from support.judges import BELIEF, COLOURS, DOUBT, prompt_of, reply, seeing

SAID = {
    "red": "A bus waits. It is blue. The mood is calm. There is no giraffe.",
    "green": "A green bus.",
    "blue": "A blue bus waits by a giraffe. There is no bus.",
}


def denial(chance, threshold=(BELIEF + DOUBT) / 2):
    return expit(2 * logit(threshold) - logit(chance))


def test_a_denial_is_marked_only_if_what_it_denies_would_pass(judging):
    stored = json.loads(judging.calibration().read_text())
    stored["fits"]["photos"]["threshold"] = 0.85  # above 1 - DOUBT
    said = {"red": "There is no giraffe.", "blue": "There is no bus."}
    judging.imported(said, judge_calibration=judging.write("strict.json", stored))
    assert judging.column("select is_false from sentences order by image_id") == [True, False]


def test_sentences_claims_and_captions_get_their_verdicts(judging):
    judging.imported(SAID, judge_calibration=judging.calibration())
    sentences = judging.rows(
        "select image_id, round(p_true, 6) as p, is_false from sentences order by 1, sentence_number"
    )
    assert [tuple(row.values()) for row in sentences] == [
        ("blue", DOUBT, True), ("blue", round(denial(BELIEF), 6), True), ("green", BELIEF, False),
        ("red", BELIEF, False), ("red", DOUBT, True), ("red", None, None),
        ("red", round(denial(DOUBT), 6), False),
    ]  # fmt: skip
    assert 'Does this figure show "The bus is blue."? Please answer Yes or No.' in judging.questions()
    at_fault = judging.column("select claim from claims where is_false and len(claim) < 3 order by image_id")
    assert at_fault == [["giraffe"], ["bus", "blue"]]
    assert judging.column("select count(*) from claims where p_true is null") == [0]
    captions = judging.rows("select p_true, is_false, vqa_score from caption_analysis order by image_id")
    assert [row["p_true"] for row in captions] == pytest.approx(
        [(DOUBT + denial(BELIEF)) / 2, BELIEF, (BELIEF + DOUBT + denial(DOUBT)) / 3]
    )
    assert [row["is_false"] for row in captions] == [True, False, True]
    assert [row["vqa_score"] for row in captions] == pytest.approx([0.8 * DOUBT, 0.8 * BELIEF, 0.8 * DOUBT])
    found = judging.findings()
    assert (found["false_sentences_percent"], found["opinion_sentences"]) == (50, 1)
    confirmed = "select count(distinct (image_id, claim)) / 3 from claims where p_true > 0.5"
    assert found["true_claims_per_image"] == pytest.approx(judging.column(confirmed)[0])


def test_a_judge_without_a_threshold_gives_no_marks_and_says_so(judging):
    printed = judging("import", judging.write("said.json", SAID), *judging.flags, *INLINE).stdout
    assert "no threshold" in printed and "train judge" in printed
    for view in ("caption_analysis", "sentences", "claims"):
        assert judging.rows(f"select count(p_true) > 0 as p, count(is_false) as n from {view}") == [
            {"p": True, "n": 0}
        ]
    assert "false_sentences_percent" not in judging.findings()


def test_a_caption_with_a_box_is_judged_on_that_region_with_the_boxes_threshold(judging):
    (photo := Image.new("RGB", (200, 100), "red")).paste("blue", (120, 0, 200, 100))
    photo.save(judging.photos / "red.png")
    boxes = [[0, 0, 80, 100], [120, 0, 80, 100]]
    said = [{"image_id": "red", "caption": "a blue wall", "bbox": box} for box in boxes]
    stored = json.loads((file := judging.calibration()).read_text())
    judging.imported(said, box_format="xywh", judge_calibration=file)
    assert judging.column("select is_false from caption_analysis order by x") == [True, False]
    stored["fits"]["boxes"] = stored["fits"]["photos"] | {"threshold": 0.1}
    judging.imported(said, box_format="xywh", judge_calibration=judging.write("boxes.json", stored))
    assert judging.column("select is_false from caption_analysis order by x") == [False, False]


def test_nothing_is_asked_twice_and_check_counts_the_requests(judging):
    def counted(said):
        judging.chat.asked.clear()
        file = judging.write("said.json", said)
        expected = judging.json("check", file, *judging.flags)["counts"]["requests"]
        judging.imported(said)
        assert (
            len(judging.chat.asked)
            == len({(one.file, prompt_of(one)) for one in judging.chat.asked})
            == expected
        )
        return expected

    assert counted(SAID) > 10
    assert counted(SAID) == 0
    assert (
        counted(SAID | {"green": "A green bus. It is raining."}) == 2
    )  # the sentence, and the whole caption


def test_a_served_judges_verdicts_are_shared_only_under_a_revision_and_go_with_their_runs(judging):
    def asked_by(name, **options):
        judging.chat.asked.clear()
        judging.imported(SAID, name, **options)
        return len(judging.questions())

    assert asked_by("a") == asked_by("b") == asked_by("c", judge_revision="v1") > 0
    assert asked_by("d", judge_revision="v1") == 0
    judging("clean")
    assert asked_by("a", judge_calibration=judging.calibration()) == 0
    for name in "abcd":
        judging("delete", name)
    assert not [*judging.warehouse.glob("replies/*/*/*")]


def test_a_server_that_fails_costs_only_the_questions_that_are_left(judging):
    judging.chat.script = lambda one: failure(500, "down") if "giraffe" in prompt_of(one) else seeing(one)
    file = judging.write("said.json", SAID)
    with pytest.raises(api.RunFailedError, match="the judge gave no answer"):
        judging.imported(SAID)
    assert judging.column("select count(*) from claims") > [0]
    judging.chat.script, judging.chat.asked = seeing, []
    judging("import", file, *judging.flags, *INLINE)
    assert judging.questions() and all("giraffe" in one for one in judging.questions())


def test_a_server_without_log_probabilities_gives_plain_answers(judging):
    def plain(asked):
        if "logprobs" in asked.body or "top_logprobs" in asked.body:
            return failure(400, "Logprobs is not enabled for this model")
        status, body = seeing(asked)
        body["choices"][0].pop("logprobs", None)
        return status, body

    judging.chat.script = plain
    judging.imported({"red": "A red bus.", "blue": "A red bus."})
    assert judging.column("select p_true from caption_analysis order by image_id") == [0, 1]


def test_a_reply_that_is_neither_is_counted_and_gives_no_verdict(judging):
    judging.chat.script = lambda one: reply("Perhaps") if "raining" in prompt_of(one) else seeing(one)
    judging.imported(
        {"red": "A bus. It is raining.", "blue": "A bus."}, judge_calibration=judging.calibration()
    )
    assert judging.column("select is_false from caption_analysis order by image_id") == [False, None]
    assert judging.findings()["unclear_replies"] == 2  # the sentence, and its whole caption
    assert any("neither yes nor no" in one for one in judging.column("select unnest(warnings) from runs"))


@pytest.mark.parametrize(
    ("script", "named"),
    [
        (lambda _: reply("Yes"), "drops the image"),
        (lambda _: failure(401, "no"), "set CAPSCOPE_JUDGE_API_KEY or OPENAI_API_KEY"),
        (
            lambda one: completion("<think>Hm", "length", 9 + 90 * bool(one.image)),
            "--judge-option max_tokens=",
        ),
    ],
)
def test_a_judge_that_cannot_be_used_is_named_and_the_other_analyses_land(judging, script, named):
    judging.chat.script = script
    with pytest.raises(api.RunFailedError, match=named):
        judging.imported(SAID)
    assert judging.findings()["words_used"] > 0 and not {"p_true", "images_not_judged"} & {
        *judging.findings()
    }


def test_a_question_that_the_server_refuses_is_counted_with_its_reason(judging):
    judging.chat.script = lambda one: failure(400, "too wet") if "raining" in prompt_of(one) else seeing(one)
    judging.imported({"red": "It is raining.", "blue": "A bus."})
    assert judging.findings()["texts_refused"] == 1 and "texts_not_asked" not in judging.findings()
    reasons = judging.column("select judge_refusal from image_analysis order by image_id")
    assert reasons == [None, "the server answered 400: too wet"]


def test_the_judge_has_a_key_of_its_own_which_is_stored_nowhere(judging, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-captioner-key")
    monkeypatch.setenv("CAPSCOPE_JUDGE_API_KEY", "sk-judges-own-key")
    judging.imported(SAID)
    assert {one.key for one in judging.chat.asked} == {"sk-judges-own-key"}
    assert not any(b"sk-judges" in one.read_bytes() for one in judging.warehouse.rglob("*") if one.is_file())


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"judge": "smolvlm"}, "hf:NAME"),
        ({"judge_endpoint": None}, "needs --judge-endpoint"),
        ({"judge": "hf:some/model"}, "--judge-endpoint is for a judge named openai:"),
        ({"judge_endpoint": "http://me:hunter2@127.0.0.1:1/v1"}, "--judge-endpoint is stored"),
        ({"judge_options": {"api_key": "hunter2"}}, "takes no key"),
    ],
)
def test_wrong_options_are_refused_before_any_work(judging, options, named):
    with pytest.raises(InputError, match=named) as raised:
        judging.imported(SAID, **options)
    assert "hunter2" not in str(raised.value) and not judging.warehouse.exists()


def test_missing_and_damaged_photos_and_overlong_texts_are_counted(judging):
    (judging.photos / "blue.png").write_bytes((judging.photos / "blue.png").read_bytes()[:60])
    judging.imported(
        {"red": "A bus " * 1100, "green": "A bus.", "blue": "A bus.", "pink": "A bus."}, raw=True
    )
    assert judging.column("select image_id from caption_analysis where p_true is not null") == ["green"]
    assert [judging.findings()[name] for name in ("images_not_judged", "texts_not_asked")] == [2, 2]


def test_a_run_says_how_to_turn_the_judge_on_and_what_it_lacks(judging, tmp_path):
    def skipped(**options):
        judging.imported(SAID, replace=True, **{"judge": None, "judge_endpoint": None} | options)
        return judging.column("select skipped['judge'] from runs")[0]

    assert "--judge" in skipped()
    assert re.search("has no config.json; name .* --judge", skipped(judge=f"hf:{tmp_path}"))
    assert skipped(images=None, **judging.judge) == "it needs --images"
    assert judging.findings()["words_used"] > 0


def test_a_captioner_that_judges_itself_is_told_so_also_on_prefect(judging):
    judging.chat.script = lambda one: (
        seeing(one) if "logprobs" in one.body else completion(f"A bus {bool(one.image)}.")
    )
    flags = ["--endpoint", judging.chat.url, *judging.flags]
    assert "are one model" in judging("run", "--model", "openai:org/Seer", *flags, *ON_PREFECT).stdout
    assert judging.column("select p_true from caption_analysis") == pytest.approx([BELIEF] * 3)
    assert "one model" not in judging("run", "--model", "openai:overseer", *flags, "--name=b", *INLINE).stdout


def test_score_gives_a_runs_verdicts_without_references(judging):
    judging.imported(SAID)
    stored = judging.rows("select image_id, p_true, vqa_score from caption_analysis order by image_id")
    printed = judging.json("score", judging.folder / "said.json", *judging.flags)
    scored = api.score(SAID, metrics="judge", images=judging.photos, **judging.judge)
    for images in ({one["image_id"]: one for one in printed["images"]}, scored.images):
        for row in stored:
            assert {name: images[row["image_id"]][name] for name in ("p_true", "vqa_score")} == pytest.approx(
                {name: row[name] for name in ("p_true", "vqa_score")}
            )
    assert scored.scores["p_true"] == pytest.approx(judging.findings()["p_true"])


def test_score_keeps_its_other_metrics_when_the_judge_cannot_be_used(judging):
    judging.chat.script = lambda _: failure(401, "no")
    with pytest.warns(ScoringWarning, match="judge was not computed"):
        scored = api.score(SAID, SAID, metrics="rouge_l", images=judging.photos, **judging.judge)
    assert scored.scores == {"rouge_l": pytest.approx(1)}


def test_the_thesis_is_joined_to_the_judge(judging):
    (corpus := judging.folder / "training.txt").write_text("a red bus\na dog on the grass\n")
    said = {
        name: ["a red bus", "a red bus", "a dog on the grass", "a giraffe", "a tall tree"] for name in COLOURS
    }
    judging.imported(said, training_captions=corpus)
    found = judging.findings()
    memorised, creative = (5 * BELIEF + 4 * DOUBT) / 9, (BELIEF + DOUBT) / 2
    assert found["p_true_memorised_lead"] == pytest.approx(memorised - creative)
    assert (found["p_true_memorised"], found["p_true_creative"]) == pytest.approx((memorised, creative))
    [selected] = judging.column("select avg(p_true) from caption_analysis where is_selected")
    assert found["p_true_selected_lead"] == pytest.approx(selected - found["p_true"])


@pytest.fixture
def three_runs(judging):
    for number in range(12):
        Image.new("RGB", (40 + number, 40), "red").save(judging.photos / f"{number}.png")
    true = "A red bus waits by a tall tree. A man holds an umbrella. A dog sits on the grass."
    calibration = judging.calibration()
    for name, text in {"true": true, "false": f"{true} A giraffe eats leaves.", "terse": "A bus."}.items():
        judging.imported(dict.fromkeys(map(str, range(12)), text), name, judge_calibration=calibration)
    return judging


def test_neither_silence_nor_length_wins_a_comparison(three_runs):
    def verdict(*runs):
        compared = three_runs.json("compare", *runs)
        assert "precision 100 %" in compared["notes"][0]
        return next(one for one in compared["verdicts"] if one["question"] == "true")

    assert verdict("true", "false")["best"] == ["true"]
    assert verdict("terse", "false")["best"] == [] and "far behind" in verdict("terse", "false")["sentence"]


def test_the_report_marks_false_sentences_and_their_words_beside_the_precision(three_runs, page):
    three_runs("report", "true", "false", "--out", out := three_runs.folder / "report.html")
    page.goto(out.as_uri())
    assert "".join(page.locator("#runs .mark.false").all_inner_texts()) == "A giraffe eats leaves."
    assert page.locator("#runs .mark.fault").all_inner_texts() == ["giraffe"]
    assert "precision 100 %, recall 100 %" in page.inner_text("#browser .trust")
    page.check("[name=false]")
    assert page.inner_text("#matches") == "12 captions in 12 images."
    page.click("#denied a:has-text('giraffe')")
    page.wait_for_selector("#chosen:has-text('“giraffe” is denied by the judge in 12 images of false.')")


def test_neither_an_unjudged_run_nor_one_that_the_judge_trimmed_looks_truer(three_runs, page):
    said = dict.fromkeys(map(str, range(12)), "A giraffe eats leaves.")
    three_runs.imported(said, "plain", judge=None, judge_endpoint=None)
    three_runs("report", "false", "plain", "--out", out := three_runs.folder / "report.html")
    page.goto(out.as_uri())
    for part in (".quote", ".said-by"):
        assert ["no verdict" in one for one in page.locator(part).all_inner_texts()] == [False, True]

    three_runs("curate", "false", "--trim", "--keep", "true", "--name", "trimmed", *INLINE)
    compared = three_runs.json("compare", "false", "trimmed")
    [truth] = [one for one in compared["verdicts"] if one["question"] == "true"]
    assert (truth["best"], truth["headline"]) == ([], "These runs cannot be ranked.")
    assert any(note.startswith("in trimmed, the judge's verdicts are those") for note in compared["notes"])
