"""The `openai:` backend against each service's own statuses and bodies."""

import re
import time

import pytest
from PIL import Image

from capscope import api
from capscope.base.errors import InputError
from capscope.formats.geometry.qwen_frame import steady_qwen_size
from capscope.models.answering.journal import Journal
from capscope.models.answering.records import RejectedError
from capscope.models.answering.responses import ServerFaultError
from support.chat_server import completion, described, failure, usual, write_photos
from support.services import OPENAI_REASONER, PROFILES, having

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def advised(error):
    """The flags that a message names, each with its value."""
    return [list(one) for one in re.findall(r"(--[a-z-]+) (\d+|\w+=\w+)", str(error))]


@pytest.mark.parametrize("service", PROFILES)
@pytest.mark.parametrize("samples", [1, 2])
def test_each_service_answers(chat, service, samples):
    chat.script = PROFILES[service].script()
    assert described(chat.url, samples=samples) == {n: own * samples for n, own in usual(range(4)).items()}


@pytest.mark.parametrize(("service", "fault"), having("photo"))
def test_a_photo_is_rejected_once_another_has_been_answered_since(chat, service, fault):
    chat.script = PROFILES[service].script(lambda asked: asked.number == 3 and fault)
    found = described(chat.url, concurrency=1)
    assert isinstance(found.pop(3), RejectedError) and found == usual(range(3))
    first_refusal = [one.number for one in chat.asked].index(3)
    assert any(one.image and one.number != 3 for one in chat.asked[first_refusal:])


@pytest.mark.parametrize(("service", "fault"), having("account"))
def test_an_account_that_runs_out_rejects_no_photo(chat, served, service, fault):
    write_photos(served.images, 24)
    chat.script = PROFILES[service].script(lambda _: len(chat.asked) > 10 and fault)
    with pytest.raises(api.InputError, match="cannot be used: the server answered 4"):
        served.run()
    assert served.column("select status from runs") == ["partial"] and not served.rows("from rejected")
    paid = {one.number for one in chat.asked[:10]}
    chat.script, chat.asked = PROFILES[service].script(), []
    assert served.run().status == "complete"
    assert served.column("select count(*) from captions") == [24]
    assert 14 <= len(chat.numbers()) < 24 and set(chat.numbers()) >= set(range(24)) - paid


def test_an_answer_that_was_under_way_does_not_vouch_for_the_account(chat):
    def script(asked):
        if asked.number == 0:
            return time.sleep(0.3)
        if asked.image:
            time.sleep(0.6 * (asked.number == 1))
            return failure(400, "no image of yours is served any more")
        return None

    chat.script = script
    with pytest.raises(InputError, match="served any more"):
        described(chat.url, [0, 1])


def test_a_refusal_that_names_no_cause_in_the_photo_must_come_twice(chat):
    chat.script = lambda asked: asked.number == 1 and chat.numbers().count(1) == 1 and failure(400, "oh no")
    assert described(chat.url) == usual(range(4))


def test_a_photo_that_the_account_cannot_afford_is_not_rejected(chat):
    chat.script = lambda asked: asked.number == 1 and failure(400, "This request requires more credits")
    with pytest.raises(InputError, match="more credits"):
        described(chat.url)


@pytest.mark.parametrize(("service", "fault"), having("passing"))
def test_a_passing_limit_outlasts_the_patience_for_a_failure(chat, service, fault):
    chat.script = PROFILES[service].script(lambda _: 2 < len(chat.asked) < 10 and fault)
    assert described(chat.url, [0, 1], concurrency=1) == usual([0, 1])


def test_a_quota_that_others_get_past_is_not_called_spent(chat):
    chat.script = PROFILES["alibaba"].script(
        lambda asked: asked.number == 0 and chat.numbers().count(0) < 11 and "passing"
    )
    chat.latency = 0.01
    assert described(chat.url, range(120), concurrency=2) == usual(range(120))


@pytest.mark.parametrize(("service", "fault"), having("broken"))
def test_an_answer_that_broke_off_is_not_kept(chat, tmp_path, service, fault):
    chat.script = PROFILES[service].script(lambda asked: asked.number == 1 and fault)
    found = described(chat.url, journal=Journal(tmp_path))
    assert isinstance(error := found.pop(1), ServerFaultError) and found == usual([0, 2, 3])
    assert "overheated" in str(error) or "top" not in fault
    chat.script, chat.asked = PROFILES[service].script(), []
    assert described(chat.url, journal=Journal(tmp_path)) == usual(range(4)) and chat.numbers() == [1]


@pytest.mark.parametrize(
    ("finish", "limit", "status"),
    [("STOP", 9, "complete"), ("eos_token", 9, "complete"), (None, 9, "complete"), (None, 5, "cut_off")],
)
def test_other_signs_of_an_ending_count(chat, served, finish, limit, status):
    chat.script = lambda asked: asked.image and completion("a dog", finish)
    [found] = served.printed("caption", write_photos(served.images, 1), "--max-tokens", limit)
    assert found["answers"][0]["status"] == status


@pytest.mark.parametrize(("service", "fault"), having("filtered"))
def test_a_filtered_photo_is_a_refusal_and_is_asked_once(chat, served, service, fault):
    write_photos(served.images, 2)
    chat.script = PROFILES[service].script(lambda asked: asked.number == 1 and fault)
    assert served.run().status == "complete" and chat.numbers() == [0, 1]
    assert served.column("select status from answers order by image_id") == ["complete", "refusal"]
    assert served.column("select image_id from captions") == ["000"]


def test_a_filtered_prompt_is_named(chat):
    chat.script = PROFILES["alibaba"].script(lambda _: "filtered")
    with pytest.raises(InputError, match="refuses the --prompt"):
        described(chat.url)


def test_a_seed_is_left_out_only_for_a_server_that_has_none(chat):
    chat.script = PROFILES["gemini"].script()
    described(chat.url, samples=2, concurrency=1)
    assert sum("seed" in one.body for one in chat.asked) == 1
    with pytest.raises(InputError, match=r'Unknown name "seed".*leave out --model-option seed'):
        described(chat.url, model_options={"seed": 1})
    chat.script, chat.asked = lambda asked: asked.number == 0 and failure(400, "bad image in {'seed': 1}"), []
    described(chat.url, temperature=1, concurrency=1)
    assert all("seed" in one.body for one in chat.asked if one.number)


@pytest.mark.parametrize(
    ("profile", "flags"), [(PROFILES["openai"], ["--temperature", 3]), (OPENAI_REASONER, [])]
)
def test_the_cure_for_a_temperature_works(chat, served, profile, flags):
    chat.script, flags = profile.script(), [*served.flags, *flags, "--images", write_photos(served.images, 9)]
    [cure] = advised(served("run", *flags, status=2).stderr)
    assert not served.rows("from rejected")
    served("run", *flags, *cure)
    assert served.column("select count(*) from captions") == [9]


def test_a_model_that_takes_only_temperature_one_can_be_sampled(chat):
    chat.script = OPENAI_REASONER.script()
    assert described(chat.url, [0], samples=2) == {0: usual([0])[0] * 2}


@pytest.mark.parametrize(("service", "fault"), having("reasoned"))
def test_a_run_of_empty_answers_stops_early_and_stays_stopped(chat, tmp_path, service, fault):
    chat.script = PROFILES[service].script(lambda _: fault)
    for _ in range(2):
        with pytest.raises(InputError, match=r"all empty.*--max-tokens.*reasoning_effort"):
            described(chat.url, range(200), Journal(tmp_path))
    assert len(chat.numbers()) < 30


@pytest.mark.parametrize("chosen", [0, 1])
def test_each_cure_for_reasoning_works(chat, served, chosen):
    chat.script = PROFILES["ollama"].script(
        lambda asked: asked.body["max_tokens"] < 500 and "reasoning_effort" not in asked.body and "reasoned"
    )
    flags = [*served.flags, "--images", write_photos(served.images, 30)]
    served("run", *flags, *advised(served("run", *flags, status=2).stderr)[chosen])
    assert served.column("select count(*) from captions") == [30]


def test_a_model_that_has_spoken_may_be_silent_later(chat, tmp_path):
    chat.script = lambda asked: asked.number and completion("")
    with pytest.raises(InputError, match=r"all empty.*--raw"):
        described(chat.url, range(1, 20))
    assert described(chat.url, range(1, 20), raw=True) == {n: [""] for n in range(1, 20)}
    assert described(chat.url, [0], Journal(tmp_path)) == usual([0])
    assert described(chat.url, range(1, 20), Journal(tmp_path)) == {n: [] for n in range(1, 20)}


@pytest.mark.parametrize(
    ("model", "reply", "captions"),
    [
        ("Qwen3-VL-8B-Thinking", completion("A dog, it seems. Or", "length"), []),
        ("any", completion("The user wants a short caption. I see", "length"), []),
        ("any", completion("Thinking Process:\n\n1. Analyze", "length"), []),
        ("Qwen3-VL-8B-Thinking", completion("Hm.</think>A dog on", "length"), ["A dog on"]),
        ("Qwen3-VL-8B-Thinking", completion("A dog on", "length", reasoning="Hm."), ["A dog on"]),
        ("thinkers/model-no-think", completion("A dog on", "length"), ["A dog on"]),
        ("any", completion("The user interface of a", "length"), ["The user interface of a"]),
    ],
)
def test_reasoning_that_was_cut_off_before_its_tag_is_no_caption(chat, model, reply, captions):
    chat.script = lambda asked: asked.image and reply
    assert described(chat.url, [0], model=model) == {0: captions}


def test_a_family_that_may_reason_is_suspected_when_most_answers_are_cut_off(chat, served):
    write_photos(served.images, 2)
    chat.script = lambda asked: asked.image and completion(f"A dog {asked.number}, it seems. Or", "length")
    for name, is_said in [("Qwen3.5-9B", True), ("seer", False)]:
        warnings = served.run(model=f"openai:{name}", name=name).warnings
        assert any("may reason before they answer" in one for one in warnings) == is_said


def qwen_behind(least, most):
    """A server that resizes within these numbers of cells, and finds a dog in the middle of what it sees."""
    from transformers.models.qwen2_vl.image_processing_qwen2_vl import smart_resize

    def script(asked):
        if not asked.image:
            return None
        height, width = smart_resize(asked.image.height, asked.image.width, 28, least * 784, most * 784)
        return completion(
            f'[{{"bbox_2d": {[width / 4, height / 4, width / 2, height / 2]}, "label": "a dog"}}]'
        )

    return script


@pytest.mark.parametrize(
    "limits", [(4, 16_384), (1024, 4096), (4, 1280)], ids=["vllm", "ollama", "old ollama"]
)
@pytest.mark.parametrize("size", [(640, 480), (3000, 4000), (40, 900)])
@pytest.mark.parametrize(
    ("model", "flags"),
    [
        ("qwen2.5vl:7b", ["--prompt", "regions", "--image-size", 280]),
        ("Qwen2.5-VL", ["--prompt", "Locate the dog."]),
        ("mine", ["--box-format", "xyxy-qwen2.5"]),
    ],
)
def test_qwens_boxes_are_right_whatever_the_servers_limits(chat, served, limits, size, model, flags):
    chat.script, served.flags = qwen_behind(*limits), ["--model", f"openai:{model}", "--endpoint", chat.url]
    Image.new("RGB", size).save(photo := write_photos(served.images, 0) / "one.jpg")
    [caption] = served.printed("caption", photo, *flags)[0]["captions"]
    assert [caption[name] for name in "xywh"] == pytest.approx([side / 4 for side in size] * 2)


def test_qwen_gets_a_photo_at_its_own_size_where_no_box_is_asked_for(chat):
    described(chat.url, [0], model="qwen2.5vl")
    assert chat.asked[-1].image.size == (64, 48)


def test_a_steady_size_has_whole_cells_within_every_servers_limits():
    for width in range(1, 4000, 37):
        for height in range(1, 4000, 41):
            across, down = (side / 28 for side in steady_qwen_size(width, height))
            assert across.is_integer() and down.is_integer() and 1024 <= across * down <= 1280
            assert max(across, down) / min(across, down) < 200


def test_boxes_are_counted_before_they_are_clipped(chat, served):
    write_photos(served.images, 1)
    boxes = '[{"box_2d": [0, 0, 1600, 900], "label": "a dog"}, {"box_2d": [0, 0, 1010, 9], "label": "a cat"}]'
    chat.script = lambda asked: asked.image and completion(boxes)
    assert any(one.startswith("1 boxes reach far beyond") for one in served.run(prompt="regions").warnings)


@pytest.mark.parametrize(
    ("prompt", "captions", "phrases"),
    [("Say it.", ["A dog runs in a park."], ["A dog", "a park"]), ("regions", ["A dog", "a park"], [])],
)
def test_a_sentence_with_boxes_is_cut_up_only_where_regions_were_asked_for(
    chat, served, prompt, captions, phrases
):
    write_photos(served.images, 1)
    text = "A dog [[0,0,500,500]] runs in a park [[500,500,1000,1000]]."
    chat.script = lambda asked: asked.image and completion(text)
    served.run(prompt=prompt)
    assert served.column("select caption from captions order by rank") == captions
    assert served.column("select phrase from phrase_boxes order by box_number") == phrases
    boxes = served.rows(f"select x, y, w, h from {'phrase_boxes' if phrases else 'captions'} order by x")
    assert [tuple(one.values()) for one in boxes] == [(0, 0, 32, 24), (32, 24, 32, 24)]
