"""Whole runs of a served model."""

import json
import shutil
import threading
from collections import Counter

import pytest

from capscope import api
from capscope.cli.derived_flags import with_bare_values
from capscope.flows.executors.worker_shapes import gpu_groups, local_shape
from capscope.flows.requests import ModelOptions
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.maintenance import clear_orphans, delete_run
from support.chat_server import completion, failure, write_photos
from support.command import ON_PREFECT, Capscope, family, kill, wait_for

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
KEY = "sk-test-0123456789abcdef"
THOUGHT = "<think>Hm.</think>A **red** dog."


def test_answers_are_stored_counted_and_never_asked_for_twice(chat, served):
    replies = [
        completion(THOUGHT),
        completion(None, refusal="Not this."),
        completion("I'm sorry, I can't help with that."),
        completion("<think>Let me", "length"),
        completion("A cat sits on", "length"),
        failure(400, "too large"),
        completion("I'm sorry, I can't name him, but the photo shows a man."),
    ]
    chat.script = lambda asked: asked.number is not None and replies[asked.number]
    shutil.copy(write_photos(served.images, 7) / "000.png", served.images / "copy.png")
    assert served.counts()["requests"] == 8 and not chat.asked and not served.warehouse.exists()

    result = served.run(concurrency=1)
    assert chat.numbers() == list(range(7))
    statuses = served.column("select status from answers order by image_id")
    assert statuses == ["complete", "refusal", "refusal", "empty", "cut_off", "complete", "complete"]
    assert served.rows("select image_id, caption, raw_caption from captions order by image_id")[:2] == [
        {"image_id": "000", "caption": "A red dog.", "raw_caption": THOUGHT},
        {"image_id": "004", "caption": "A cat sits on", "raw_caption": "A cat sits on"},
    ]
    assert served.column("select reason from rejected") == ["the server answered 400: too large"]
    counts = {"answer_count": 7, "refusal_count": 2, "empty_answer_count": 1, "cut_off_answer_count": 1}
    assert result.findings.items() >= (counts | {"prompt_tokens": 700, "completion_tokens": 35}).items()
    for warning in ("are refusals", "are empty", "were cut off", "cleaning changed 2 of 7"):
        assert warning in " ".join(result.warnings)

    chat.asked.clear()
    assert clear_orphans(Warehouse(served.warehouse)) is not None
    assert served.counts()["requests"] == 0
    with pytest.raises(api.InputError, match="was made with prompt"):
        served.run(prompt="detailed")
    served.run(name="raw", raw=True)
    assert sorted(chat.numbers()) == list(range(7))
    assert served.column("select caption from captions where run = 'raw' and image_id = '000'") == [THOUGHT]
    assert served.column("select signatures ->> 'cleaning' from runs order by run") == ["clean:2", "raw"]

    for name in ("photos", "raw"):
        delete_run(Warehouse(served.warehouse), name)
    clear_orphans(Warehouse(served.warehouse))
    assert not list(served.warehouse.rglob("*.jsonl"))


def test_a_failed_image_is_all_that_a_rerun_asks_for(chat, served):
    write_photos(served.images, 4)
    chat.script = lambda asked: asked.number == 1 and failure(500, "oops")
    with pytest.raises(api.RunFailedError, match="no answer for 1 of 4 images: the server answered 500"):
        served.run()
    assert served.column("select image_id from captions order by 1") == ["000", "002", "003"]
    chat.script, chat.asked = lambda _: None, []
    assert served.run().status == "complete"
    assert [one.number for one in chat.asked] == [1]


def test_the_references_boxes_are_cut_out_and_scored(chat, served, tmp_path):
    from PIL import Image

    photo = Image.new("RGB", (200, 100), (16, 0, 240))
    photo.paste((32, 0, 240), (100, 0, 200, 100))
    photo.save(write_photos(served.images, 0) / "1.png")
    boxes = {"a dog of colour 1": (0, 10, 80, 50), "a dog of colour 2": (120, 0, 90, 4)}
    regions = [
        dict(zip(["phrase", "x", "y", "width", "height"], [t, *b], strict=True)) for t, b in boxes.items()
    ]
    (references := tmp_path / "regions.json").write_text(json.dumps([{"id": 1, "regions": regions}]))
    assert served.counts("--references", references, "--reference-boxes")["requests"] == 3
    result = served.run(references=references, regions="references")
    assert sorted(one.image.size for one in chat.asked[1:]) == [(80, 32), (80, 50)]
    found = served.rows("select caption, x, y, w, h from captions order by rank")
    assert [one["caption"] for one in found] == list(boxes)
    assert [(one["w"], one["h"]) for one in found] == [box[2:] for box in boxes.values()]
    assert result.findings["detection_map_percent"] == pytest.approx(100, abs=1)


def test_proposed_regions_keep_their_boxes_and_scores(chat, served, random_model):
    photo = write_photos(served.images, 1, size=(200, 150)) / "000.png"
    flags = ["--regions", random_model, "--max-regions", 3]
    assert served.counts(*flags)["requests_at_most"] == 4
    [described] = served.printed("caption", photo, *flags)
    served.flags = ["--model", random_model]
    [proposed] = served.printed("caption", photo)
    assert len(proposed["captions"]) > 3
    assert described["captions"] == [
        one | {"caption": "a dog of colour 0"} for one in proposed["captions"][:3]
    ]


@pytest.mark.parametrize(
    ("model", "flags", "text", "box"),
    [
        ("seer", [], "a dog<loc_99><loc_199><loc_599><loc_699>", [55.72, 55.86, 280, 140]),
        ("seer", [], '[{"box_2d": [200, 100, 700, 1100], "label": "a dog"}]', [56, 56, 504, 140]),
        ("Qwen3-VL", [], '[{"bbox_2d": [100, 200, 600, 700], "label": "a dog"}]', [56, 56, 280, 140]),
        (
            "seer",
            ["--box-format", "xyxy"],
            '{"bbox_2d": [28, 28, 168, 98], "label": "a dog"}',
            [56, 56, 280, 140],
        ),
    ],
)
def test_written_boxes_land_in_the_photos_own_pixels(chat, served, model, flags, text, box):
    chat.script = lambda asked: asked.image and completion(text)
    served.flags = ["--model", f"openai:{model}", "--endpoint", chat.url, "--image-size", 280, *flags]
    [found] = served.printed("caption", write_photos(served.images, 1, (560, 280)), "--prompt", "regions")
    [caption] = found["captions"]
    assert (caption["caption"], [caption[name] for name in "xywh"]) == ("a dog", pytest.approx(box))


def test_boxes_of_an_unknown_scale_are_not_guessed(chat, served):
    chat.script = lambda asked: asked.image and completion('{"bbox_2d": [1, 2, 30, 40], "label": "a dog"}')
    with pytest.raises(api.InputError, match="--box-format"):
        served.printed("caption", write_photos(served.images, 1))


def test_a_functions_answers_are_cleaned_and_it_can_describe_boxes(served, tmp_path):
    (file := tmp_path / "model.py").write_text(
        "def say(images): return [f'**{i.width}** wide</s>' for i in images]"
    )
    served.flags, photos = ["--model", f"python:{file}:say"], write_photos(served.images, 1)
    for flags, text in [([], "64 wide"), (["--raw"], "**64** wide</s>"), (["--box", "0,0,40,40"], "40 wide")]:
        assert served.printed("caption", photos, *flags)[0]["captions"][0]["caption"] == text


def test_regions_alone_are_the_starters():
    words = ["run", "--regions", "--limit", "3", "--regions", "references", "--regions"]
    completed = ["run", "--regions=starter", "--limit", "3", "--regions", "references", "--regions=starter"]
    assert with_bare_values(ModelOptions, words) == completed


def test_workers_follow_from_the_models_memory():
    shape = local_shape(16, 64 * 2**30, [], None, model_bytes=30 * 2**30)
    assert (shape.workers, shape.threads) == (2, 8)
    assert gpu_groups(list("01234"), 2) == ["0,1", "2,3"] and gpu_groups(list("01"), 3) == ["0,1"]


def test_a_killed_run_repeats_only_what_was_in_flight(chat, served, on_server, tmp_path):
    """Two workers share four places at the server, which holds back its answers from the thirtieth on."""
    write_photos(served.images, 60)
    released = threading.Event()
    chat.script = lambda _: len(chat.asked) > 30 and not released.wait(600)
    command = Capscope(served.warehouse, **on_server, OPENAI_API_KEY=KEY)
    flags = [*served.flags, "--images", served.images, "--concurrency", 4, "--workers", 2, "--shard-size", 30]
    process = command.start("run", *flags, *ON_PREFECT)
    try:
        wait_for(
            lambda: process.poll() is not None or (len(chat.asked) > 30 and chat.running == 4), "requests"
        )
        assert process.poll() is None, process.communicate()
    finally:
        kill(family(process) if process.poll() is None else [])
        process.wait()
        released.set()
    assert chat.most_running == 4 and {one.key for one in chat.asked} == {KEY}
    assert served.run().status == "complete"
    times = Counter(chat.numbers())
    assert len(times) == 60 and times.total() <= 60 + 4
    assert served.column("select caption from captions order by image_id") == [
        f"a dog of colour {number}" for number in range(60)
    ]
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()]
    assert KEY not in prefect_records(on_server["PREFECT_API_URL"])


def prefect_records(url):
    import httpx

    kinds = ("flow_runs", "task_runs", "logs", "artifacts")
    records = "".join(httpx.post(f"{url}/{kind}/filter", json={}, timeout=60).text for kind in kinds)
    assert "openai:seer" in records
    return records


def test_new_weights_under_the_same_name_are_asked(chat, served):
    def captions(**options):
        chat.asked.clear()
        name = served.run(**options).name
        return served.column("select distinct caption from captions where run = ?", name), chat.numbers()

    write_photos(served.images, 2)
    chat.script = lambda asked: asked.image and completion("an old dog")
    assert captions(name="first") == captions(name="vouched", model_revision="1") == (["an old dog"], [0, 1])
    chat.script = lambda asked: asked.image and completion("a new cat")
    assert captions(name="first") == (["an old dog"], [])
    assert captions(name="second") == captions(name="first", replace=True) == (["a new cat"], [0, 1])
    assert captions(name="first") == (["a new cat"], [])
    assert captions(name="same", model_revision="1") == (["an old dog"], [])
    assert captions(name="same", model_revision="1", replace=True) == (["an old dog"], [])
