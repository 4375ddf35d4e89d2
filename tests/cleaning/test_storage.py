"""Photos, shards, references and exports on a real S3 server, also when it goes away."""

import json
import re
import signal

import psutil
import pytest

from support.chat_server import completion
from support.command import INLINE, wait_for
from support.s3 import SECRET
from support.training_sets import FAULTS, caption, clean_captions, loaded, write_shards, write_sidecars


def fetched(s3, url, folder):
    s3.files.get(f"{url}/", str(folder), recursive=True)
    return folder


@pytest.mark.parametrize("source", [write_shards, write_sidecars])
def test_a_set_is_cleaned_from_one_url_to_another(s3, cleaning, chat, tmp_path, source):
    command, url = (
        s3.command(cleaning.warehouse, CAPSCOPE_CACHE=tmp_path / "own"),
        s3.place(source(tmp_path / "set")),
    )
    chat.script = lambda asked: asked.image and completion(caption(asked.image.width - 10))
    command("import", url + "/0{0..3}.tar" * (source is write_shards), "--name", "noisy")
    command(
        "run", "--from", "noisy", "--only", "has_defect", "--model", "openai:seer", "--endpoint", chat.url
    )
    assert sorted(one.image.width - 10 for one in chat.asked if one.image) == sorted(FAULTS)
    command("curate", "noisy", "noisy-again", "--name", "clean")
    for form in ("webdataset", "sidecar", "imagefolder", "parquet"):
        words = [
            "export",
            "clean",
            "--format",
            form,
            *["--with-photos"] * (form == "parquet"),
            "--out",
            out := s3.place(),
        ]
        assert f"{out} has 24 photos" in command(*words).stdout
        assert loaded(fetched(s3, out, tmp_path / form), form, tmp_path / "c") == {
            n: caption(n) for n in range(24)
        }
        assert "had been written before" in command(*words).stdout
    command("report", "clean", "--out", tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text().count("data:image/") >= 24
    written = [
        file
        for folder in (cleaning.warehouse, tmp_path / "own")
        for file in folder.rglob("*")
        if file.is_file()
    ]
    assert not [file for file in written if SECRET.encode() in file.read_bytes() or file.suffix == ".jpg"]


def test_references_photos_tables_and_bundles_may_be_there_too(s3, cleaning, shards, tmp_path):
    command, url, photos = s3.command(cleaning.warehouse), s3.place(), s3.place(shards)
    s3.files.pipe(f"{url}/said.json", json.dumps({"00001": caption(1), "00002": "A thing."}).encode())
    s3.files.pipe(f"{url}/truth.csv", f"image_id,caption\n00001,{caption(1)}\n00002,{caption(2)}\n".encode())
    given = [f"{url}/said.json", "--references", f"{url}/truth.csv"]
    ran = command.json("import", *given, "--images", f"{photos}/*.tar")
    assert (ran["scored_count"], ran["model"]) == (2, f"{url}/said.json")
    assert command.json("score", *given, "--metrics", "rouge")["scores"]["rouge_l"] > 0.5
    assert command("export", "said", "--out", f"{url}/said.csv").stdout == f"{url}/said.csv\n"
    assert b"A thing." in s3.files.cat(f"{url}/said.csv")
    command("export", "said", "--out", f"{url}/said.bundle")
    colleague = s3.command(tmp_path / "theirs", "READER")
    colleague("import", f"{url}/said.bundle")
    assert colleague.results("said") == command.results("said")
    colleague("export", "said", "--format", "sidecar", "--out", tmp_path / "out")
    assert loaded(tmp_path / "out", "sidecar", None) == {1: caption(1), 2: "A thing."}


def test_missing_credentials_and_wrong_places_are_refused_before_any_work(s3, clean, shards, tmp_path):
    url, fresh = s3.place(shards), tmp_path / "fresh"
    refusals = [
        ("", ["import", url], "set AWS_ACCESS_KEY_ID"),
        ("STRANGER", ["run", "--images", url], "no access"),
        ("WRITER", ["import", f"{url}/none"], "no such file"),
        ("WRITER", ["import", "s3://no-bucket/none"], "no such file"),
        ("WRITER", ["import", f"{url}/0{{0..4}}.tar"], "1 of its 5 files are missing"),
        ("WRITER", ["import", f"s3://WRITER:{SECRET}@data/set"], "may hold no password"),
        ("WRITER", ["import", "s4://data/set"], "does not know"),
    ]
    for key, words, message in refusals:
        said = s3.command(fresh, key)(*words, status=2).stderr
        assert message in said and SECRET not in said and not fresh.exists()
    for key in ("READER", ""):
        said = s3.command(clean.warehouse, key)(
            "export", "clean", "--format", "webdataset", "--out", url, status=2
        ).stderr
        assert f"--out {url} cannot be written: no access" in said


def test_a_server_that_goes_away_rejects_nothing_and_the_work_goes_on_later(s3, cleaning, tmp_path):
    command, out = s3.command(cleaning.warehouse), s3.place()
    url = s3.place(write_shards(tmp_path / "set", 24, 2))
    steps = [
        (["import", url, "--name", "noisy"], "/pieces/"),
        (["export", "clean", "--format", "webdataset", "--out", out], r"scratch/\w{32}\.parquet"),
    ]
    for words, pattern in steps:
        pausing = s3.command(cleaning.warehouse, KILL_AT_RENAME=f"stop 4 {pattern}")
        process = pausing.start(*words, *INLINE)
        wait_for(lambda: is_stopped(process), "four shards")  # noqa: B023
        s3.stop()
        try:
            process.send_signal(signal.SIGCONT)
            said = pausing.finish(process, 1).stderr
            assert "8 shards of 12 failed" in said and "its server fails" in said
            assert "its server fails" in command(*words, status=2).stderr
        finally:
            s3.start()
        [log] = cleaning.warehouse.glob(f"logs/{'noisy' if words[0] == 'import' else 'clean'}-*.log")
        assert (
            len(re.findall(r"\d (?:read|write) \d+ of 12\n", log.read_text())) == 3
        )  # the rest were not tried
        done = command(*words)
        if words[0] == "import":
            assert command.column("select shard from shards where shard like 'read %'") == [
                f"read {n} of 8" for n in range(1, 9)
            ]
            assert command.rows("select image_count, rejected_count from runs") == [
                {"image_count": 24, "rejected_count": 0}
            ]
            cleaning.curated("noisy", trim=True)
    assert "Of 12 shards, 4 had been written before" in done.stdout
    assert loaded(fetched(s3, out, tmp_path / "out"), "webdataset", None) == clean_captions()


def is_stopped(process):
    return psutil.Process(process.pid).status() == psutil.STATUS_STOPPED
