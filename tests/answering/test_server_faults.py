"""The `openai:` backend alone, against a server that misbehaves."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from capscope.base.errors import InputError
from capscope.models.answering.journal import Journal
from capscope.models.answering.records import Question, RejectedError, Reply
from capscope.models.answering.session import ServerDownError
from capscope.models.backends.registry import find_backend, signature_of
from support.chat_server import Handler, completion, described, failure, usual

KEY = "sk-test-0123456789abcdef"


def test_a_request_has_only_what_every_server_takes(chat):
    assert described(chat.url + "/chat/completions", [3], size=(4000, 1000), prompt="Say {it}.") == usual([3])
    blind, asked = chat.asked
    image, text = asked.body.pop("messages")[0]["content"]
    assert asked.body == {"model": "seer", "max_tokens": 512, "temperature": 0}
    assert image["image_url"]["url"].startswith("data:image/jpeg;base64,")
    assert (text["text"], asked.image.size, blind.image) == ("Say {it}.", (2048, 512), None)


def test_each_sample_of_each_image_has_a_seed_of_its_own(chat):
    def seeds(**options):
        chat.asked.clear()
        assert [len(one) for one in described(chat.url, [0, 1], samples=3, **options).values()] == [3, 3]
        return {one.body["seed"] for one in chat.asked if one.body["temperature"] == 1}

    first = seeds()
    assert len(first) == 6 and seeds(concurrency=1) == first and not seeds(seed=1) & first


@pytest.mark.parametrize(
    "fault",
    [
        failure(429, "slow down"),
        failure(500, "oops"),
        failure(503, "loading"),
        (200, b"<html>"),
        (200, {"choices": []}),
        (200, {"choices": [{"message": {"content": 7}}]}),
        (200, b"{", {"Content_Length": 99}),
    ],
)
def test_a_passing_fault_is_waited_out(chat, fault):
    chat.script = lambda asked: asked.number == 2 and chat.numbers().count(2) <= 3 and fault
    assert described(chat.url) == usual(range(4))
    assert chat.numbers() == [0, 1, 2, 2, 2, 2, 3]


def test_a_request_that_hangs_is_made_again(chat):
    chat.script = lambda asked: asked.number == 1 and chat.numbers() == [1] and time.sleep(3)
    assert described(chat.url, [1], timeout=1) == usual([1])
    assert chat.numbers()[:2] == [1, 1]


def test_the_wait_that_a_server_names_is_kept(chat):
    times = []
    chat.script = lambda _: (
        times.append(time.monotonic()) or (not times[1:] and failure(429, "", Retry_After=0.3))
    )
    assert described(chat.url, [0]) == usual([0])
    assert times[1] - times[0] >= 0.3


def test_an_image_that_always_fails_costs_no_other(chat):
    faults = {0: failure(400, "too many tokens"), 2: failure(500, "oops")}
    chat.script = lambda asked: faults.get(asked.number)
    found = described(chat.url, concurrency=1)
    rejected, failed = found.pop(0), found.pop(2)
    assert isinstance(rejected, RejectedError) and "400: too many tokens" in str(rejected)
    assert not isinstance(failed, RejectedError) and "500: oops" in str(failed)
    assert found == usual([1, 3])


def test_a_server_that_breaks_down_is_not_asked_about_every_image(chat):
    chat.script = lambda _: len(chat.asked) > 3 and failure(500, "the engine died")
    with pytest.raises(ServerDownError, match="the engine died"):
        described(chat.url, range(100), concurrency=2)
    assert len(set(chat.numbers())) < 15


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        (failure(401, f"Incorrect key {KEY}"), "refused the key in OPENAI_API_KEY"),
        (failure(403, f"{KEY} may not, nor sk-te*****cdef"), r"403: \[key\] may not, nor \[key\]"),
        (failure(404, "no such model"), "model sear .* 404: no such model; the server's models are seer"),
        (
            (400, {"detail": "pinned to seer"}),
            "model sear .* 400: pinned to seer; the server's models are seer",
        ),
        (failure(402, "insufficient credits"), "insufficient credits"),
        (failure(500, "you may need to provide the mmproj"), "mmproj"),
        (failure(400, "temperature is not supported"), "--model-option temperature=null"),
        (failure(307, "", Location="/elsewhere"), "redirects"),
    ],
)
def test_a_lasting_fault_stops_all_before_a_photo_is_sent(chat, monkeypatch, fault, named):
    monkeypatch.setenv("OPENAI_API_KEY", KEY + "\n")
    chat.script = lambda _: fault
    with pytest.raises(InputError, match=named) as raised:
        described(chat.url, model="sear")
    assert KEY not in str(raised.value) and chat.asked[0].key == KEY
    assert len(chat.asked) <= 2 and not chat.numbers()


def test_a_model_that_refuses_every_image_stops_the_run(chat):
    chat.script = lambda asked: asked.image and failure(400, "text only")
    with pytest.raises(InputError, match="text only"):
        described(chat.url)


def test_a_server_that_insists_on_an_image_is_used(chat):
    chat.script = lambda asked: not asked.image and failure(400, "no image")
    assert described(chat.url) == usual(range(4))


def test_an_absent_server_is_named(chat):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match=r"no server answers at http://127\.0\.0\.1"):
            described(f"http://127.0.0.1:{unused.getsockname()[1]}/v1")


@pytest.mark.parametrize(("tokens", "samples"), [(9, 1), (None, 1), (9, 2)])
def test_a_server_that_drops_the_image_is_stopped_and_leaves_no_answer(chat, tmp_path, tokens, samples):
    chat.script = lambda asked: completion(f"A sunset {asked.body.get('seed')}.", prompt_tokens=tokens)
    with pytest.raises(InputError, match="drops the image"):
        described(chat.url, range(50), Journal(tmp_path), samples=samples)
    assert len(chat.numbers()) <= 8
    chat.script = lambda _: None
    assert described(chat.url, [0], Journal(tmp_path), samples=samples)[0] == usual([0])[0] * samples


def test_neither_a_same_answer_nor_a_same_count_alone_is_taken_for_a_dropped_image(chat):
    chat.script = lambda asked: completion("A dog.", prompt_tokens=100 if asked.image else 9)
    assert described(chat.url, [0]) == {0: ["A dog."]}
    chat.script = lambda asked: completion(f"a dog of colour {asked.number}", prompt_tokens=9)
    assert described(chat.url) == usual(range(4))


def test_the_limit_takes_the_name_that_the_server_wants(chat):
    chat.script = lambda asked: "max_tokens" in asked.body and failure(400, "use max_completion_tokens")
    extras = {"temperature": "null", "skip_special_tokens": "False"}
    assert described(chat.url, [0], max_tokens=7, model_options=extras) == usual([0])
    del chat.asked[-1].body["messages"]
    assert chat.asked[-1].body == {"model": "seer", "max_completion_tokens": 7, "skip_special_tokens": False}


def test_workers_share_the_bound_on_requests(chat, tmp_path):
    chat.latency, journal = 0.05, Journal(tmp_path / "replies", tmp_path)
    with ThreadPoolExecutor(3) as workers:
        shards = [range(start, start + 12) for start in (0, 12, 24)]
        found = list(
            workers.map(lambda numbers: described(chat.url, numbers, journal, concurrency=3), shards)
        )
    assert found == list(map(usual, shards))
    assert chat.most_running == 3 and len(chat.asked) == 36 + 1


def test_a_torn_line_costs_only_its_own_answer(tmp_path):
    journal = Journal(tmp_path)
    for key in "ab":
        journal.keep(Question("photo", key), Reply(f"line\n{key}"))
    [file] = tmp_path.rglob("*.jsonl")
    file.write_bytes(file.read_bytes()[:-5])
    journal.keep(Question("photo", "c"), Reply("", "cut_off", 1, 2))
    assert journal.read("photo") == {"a": [Reply("line\na")], "c": [Reply("", "cut_off", 1, 2)]}


def test_only_what_decides_the_answers_is_in_the_identity(monkeypatch):
    def identity(**options):
        backend = find_backend("openai:seer", {"endpoint": "http://localhost:1/v1", **options})
        return repr(signature_of(backend, "openai:seer")), backend.journal_key()

    first = identity()
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert identity(concurrency=2, timeout=5, seed=4, prompt="Short") == first
    moved = {"endpoint": "http://localhost:2/v1"}
    for other in ({"prompt": "detailed"}, {"max_tokens": 9}, {"temperature": 1}, {"image_size": 99}, moved):
        assert not {*identity(**other)} & {*first}
    assert identity(model_revision="v1", **moved) == identity(model_revision="v1") != first
    assert identity(raw=True)[0] != first[0] and identity(raw=True)[1] == first[1]


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"endpoint": None}, "needs --endpoint"),
        ({"endpoint": "localhost:8000"}, "whole address"),
        ({"endpoint": f"http://me:{KEY}@localhost/v1"}, "no password"),
        ({"endpoint": f"http://localhost/v1?key={KEY}"}, "no password or query"),
        ({"endpoint": "https://me.invalid/openai/deployments/x?api-version=1"}, "ends in /openai/v1"),
        ({"model_options": {"api_key": KEY}}, "take no key"),
        ({"samples": 2, "temperature": 0}, "temperature above 0"),
        ({"regions": "starter", "prompt": "regions"}, "choose one"),
        ({"regions": "photo.jpg"}, "name starter, references"),
        ({"max_regions": 3}, "needs --regions"),
        ({"beams": 3}, "no option beams"),
    ],
)
def test_options_that_cannot_work_are_refused(options, named):
    with pytest.raises(InputError, match=named) as raised:
        find_backend("openai:seer", {"endpoint": "http://localhost/v1"} | options)
    assert KEY not in str(raised.value)


def test_the_timeout_is_of_the_whole_request(chat, monkeypatch):
    answer, trickled = Handler.answer, []

    def trickle_once(handler, *reply):
        if len(chat.asked) != 2:
            return answer(handler, *reply)
        handler.send_response(200)
        handler.end_headers()
        while len(chat.asked) == 2 and len(trickled) < 600:
            trickled.append(handler.wfile.write(b" "))
            time.sleep(0.1)
        return None

    monkeypatch.setattr(Handler, "answer", trickle_once)
    assert described(chat.url, [1], timeout=1) == usual([1])
    assert 1 < len(trickled) < 600
