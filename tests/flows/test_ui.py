"""The main job from the Prefect UI's default pages, in a browser."""

import json
import signal
from datetime import datetime, timedelta

import pytest
from distributed import Client

from support.command import Capscope, wait_for
from support.scenes import Scenes
from support.served import Pages, Served

NEW_YEAR = "0 0 1 1 *"
STATE = "select status, image_count from runs where run = ?"
MODEL = """
def say(images):
    return [{caption} for _ in images]
"""


@pytest.fixture(scope="module")
def served(tmp_path_factory, random_model, on_cluster):
    with Served(folder := tmp_path_factory.mktemp("served")) as served:
        served.scenes = Scenes(folder, random_model).add(range(4))
        yield served.start(*served.scenes.flags(), *on_cluster, "--schedule", NEW_YEAR)


@pytest.fixture
def pages(served, page):
    return Pages(served, page)


def first_scheduled(served):
    return wait_for(lambda: served.find("flow_runs", sort="EXPECTED_START_TIME_ASC"), "the schedule")[0]


def test_a_schedule_that_is_saved_untouched_runs_the_main_job(data, tmp_path, page):
    real = data / "densecap-outputs"
    with Served(tmp_path) as served:
        served.start(
            "--images",
            real / "images",
            "--references",
            real / "train2014_references.json",
            "--name",
            "nightly",
        )
        pages = Pages(served, page)
        # The dialog offers every hour from now, so by the browser's clock that hour is nearly over.
        page.clock.set_system_time(datetime.now() - timedelta(minutes=59))
        pages.open_deployment()
        page.get_by_role("button", name="Schedule").first.click()
        page.get_by_role("dialog").get_by_role("button", name="Save").click()
        flow_run = served.ended(first_scheduled(served))
        assert (flow_run["name"], flow_run["state_type"]) == ("nightly", "COMPLETED")
        card = pages.card(flow_run)
        assert card.index("45 captioned, 5 rejected") < card.index("How copied") < card.index("Novelty")
        figure = page.get_by_role("img", name="four-panel")
        assert wait_for(lambda: figure.evaluate("image => image.naturalWidth"), "the figure") > 500
        assert "base64" not in card and "--" not in card
        wait_for(lambda: {one["name"] for one in served.find("flow_runs")} == {"nightly"}, "the names")
    query = (
        "select count(*) as captions, count(levenshtein) as novelty, count(mso_training) as training, "
        "count(mso_reference) as of_references, count(spice_delta) as deltas from caption_analysis "
        "where run = 'nightly' and image_id in (select image_id from reference_captions)"
    )
    [counts] = served.command.json("sql", query)
    assert counts["captions"] > 100 and set(counts.values()) == {counts["captions"]}
    [svm] = served.command.json("sql", "from predictors where run = 'nightly' and predictor = 'svm'")
    assert 0 < svm["accuracy"] <= 1 and svm["rows_used"] > 100


def test_retry_computes_only_the_failed_shards(served, pages, scenes, on_cluster, undisturbed, tmp_path):
    command, page = Capscope(tmp_path / "warehouse", PREFECT_HOME=served.home), pages.page
    name = "<img src=x onerror=alert(1)> **bold**"
    for number in (5, 10):
        scenes.fault(number).write_text("fail")
    failure = command("run", *scenes.flags(), "--name", name, "--shard-size", 2, *on_cluster, status=1)
    assert "caption 3 of 6" in failure.stderr
    assert command.rows("select status, image_count from runs") == [{"status": "partial", "image_count": 8}]
    assert command.column("select distinct run_status from findings") == ["partial"]

    flow_run = served.latest()
    card = pages.card(flow_run)
    assert flow_run["name"] == name and card.startswith(f"Failed shards of {name}")
    for said in ("8 captioned, 0 rejected, 4 failed", "Images: 04, 05", "Images: 10, 11", "Input/output"):
        assert said in card

    for number in (5, 10):
        scenes.fault(number).unlink()
    scenes.opened()
    pages.choose(flow_run, "Retry")
    assert served.ended(flow_run, attempt=2)["state_type"] == "COMPLETED"
    assert scenes.opened() == [4, 5, 10, 11]
    assert command.results(name) == undisturbed.results()
    card = pages.card(flow_run)
    pages.open_run(flow_run)
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_text("12 captioned").wait_for()
    assert wait_for(page.get_by_role("tabpanel").get_by_role("link").count, "the list of cards") == 1
    assert "12 captioned, 0 rejected, 0 failed" in card and "Failed shards" not in card
    assert all(url.startswith((served.url, "data:", "blob:")) for url in page.requested)


def test_the_form_is_short_and_a_pasted_folder_costs_the_run_nothing(served, pages):
    page = pages.page
    pages.run("Custom run")
    page.get_by_text("The folder of images").wait_for()
    assert page.evaluate("document.documentElement.scrollHeight") < 2200
    assert "--" not in page.locator("form").inner_text()
    page.get_by_label("Run Name").fill("typed")
    for text in (served.scenes.images, served.scenes.references):
        box = next(one for one in page.locator("textarea").all() if one.input_value() == str(text))
        box.fill(f"{text}\n" if text == served.scenes.images else "")
    with pages.submitting() as answer:
        page.get_by_role("button", name="Submit").click()
    flow_run = served.ended(answer.value.json())
    assert (flow_run["name"], flow_run["state_type"]) == ("scenes", "COMPLETED")
    assert served.command.column("select scored_count from runs where run = 'scenes'") == [4]


def test_a_schedule_whose_time_is_changed_keeps_its_job(served, pages):
    pages.open_deployment()
    page = pages.page
    page.get_by_text("only in January").locator("xpath=ancestor::*[.//button][1]").get_by_role(
        "button", name="Open menu"
    ).click()
    page.get_by_role("menuitem", name="Edit").click()
    page.get_by_role("dialog").locator(f"input[value='{NEW_YEAR}']").fill("* * * * *")
    page.get_by_role("dialog").get_by_role("button", name="Save").click()
    started = {"tags": {"all_": ["auto-scheduled"]}, "start_time": {"is_null_": False}}
    [flow_run, *_] = wait_for(lambda: served.find("flow_runs", flow_runs=started), "the schedule to fire")
    deployment = served.deployment()
    served.api("DELETE", f"deployments/{deployment['id']}/schedules/{deployment['schedules'][0]['id']}")
    flow_run = served.ended(flow_run)
    assert (flow_run["name"], flow_run["state_type"]) == ("scenes", "COMPLETED")
    assert flow_run["parameters"]["references"] == str(served.scenes.references)


def test_a_mended_model_is_retried(served, pages, tmp_path):
    (model := tmp_path / "model.py").write_text(MODEL.format(caption="no_such_name"))
    flow_run = served.ended(served.submit(model=f"python:{model}:say", name="mine"))
    card = pages.card(flow_run)
    assert "model.py, line 3: NameError" in card and "Retry" in card and "--" not in card
    model.write_text(MODEL.format(caption="'a dog'"))
    pages.choose(flow_run, "Retry")
    assert served.ended(flow_run, attempt=2)["state_type"] == "COMPLETED"
    assert served.command.column("select caption from captions where run = 'mine'") == ["a dog"] * 4

    model.write_text(MODEL.format(caption="'a cat'"))
    card = pages.card(served.ended(served.submit(model=f"python:{model}:say", name="mine")))
    assert "set “Replace” (under More)" in card and "Copy to new run" in card


def test_the_form_takes_no_secret(served, pages):
    page, secret = pages.page, {"captioning": {"model_options": {"api_key": "Zq81-hunter2"}}}
    path = f"deployments/{served.deployment()['id']}/create_flow_run"
    assert "env:NAME" in served.request("POST", path, {"parameters": secret}).text
    pages.run("Custom run")
    page.get_by_role("tab", name="Change", exact=True).first.click()
    page.locator(".cm-content").first.fill(json.dumps(secret["captioning"]["model_options"]))
    page.get_by_role("button", name="Submit").click()
    page.get_by_text("write env:NAME here").first.wait_for()
    assert not [one for one in served.home.glob("prefect.db*") if b"hunter2" in one.read_bytes()]


def test_pause_stops_the_work_and_resume_goes_on(served, pages, random_model, tmp_path):
    scenes = Scenes(tmp_path, random_model).add(numbers := range(30, 42))  # that no other run has captioned
    for number in numbers:
        scenes.fault(number).write_text("hang")
    given = {"images": str(scenes.images), "references": str(scenes.references), "name": "paused"}
    flow_run = served.submit(**given, more={"shard_size": 1})
    wait_for(scenes.opened, "the workers to be at work")
    pages.choose(flow_run, "Pause")
    wait_for(lambda: [one["key"] for one in served.cards(flow_run)] == ["paused"], "the pause")
    for number in numbers:
        scenes.fault(number).unlink()
    with Client(served.deployment()["parameters"]["cluster"]["dask_address"]) as client:
        wait_for(lambda: not any(client.processing().values()), "the workers to rest")
    [state] = served.command.rows(STATE, "paused")
    assert state["status"] == "partial" and state["image_count"] <= 2  # those that were under way
    pages.choose(flow_run, "Resume")
    assert served.ended(flow_run)["state_type"] == "COMPLETED"
    assert served.command.rows(STATE, "paused") == [{"status": "complete", "image_count": 12}]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_after_a_restart_a_run_can_be_retried_and_a_dropped_flag_is_gone(how, scenes, page, tmp_path):
    with Served(tmp_path) as served:
        served.start(*scenes.flags(), "--limit", 2, "--mirror", "--label", "a=b", "--proposals", 5)
        scenes.fault(1).write_text("hang")
        flow_run = served.submit(name="stopped")
        wait_for(lambda: 1 in scenes.opened(), "the run to be at work")
        served.stop(how)
        scenes.fault(1).unlink()
        pages = Pages(served.start(*scenes.flags()), page)
        assert served.ended(flow_run)["state_type"] == "CRASHED"
        pages.choose(flow_run, "Retry")
        assert served.ended(flow_run, attempt=2)["state_type"] == "COMPLETED"
        assert served.command.rows(STATE, "stopped") == [{"status": "complete", "image_count": 2}]
        if how == signal.SIGKILL:  # the deployments are registered alike after either
            return

        with pages.submitting() as answer:
            pages.run("Quick run")
        parameters = served.ended(answer.value.json())["parameters"]
        assert parameters.keys() == {"images", "references", "model", "name", "warehouse"}
        assert served.command.rows(STATE, "scenes") == [{"status": "complete", "image_count": 12}]
