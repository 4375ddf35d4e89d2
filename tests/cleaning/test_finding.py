"""The analysis `defects` in a run, and imports of shards."""

import gzip
import json

import pytest

from capscope.base.errors import InputError
from support.chat_server import completion, write_photos
from support.training_sets import FAULTS, caption, noisy_caption, photo, sample, write_shards, write_tar

PASTED = "Summer vibes at the beach house."


def found(command, run="noisy"):
    rows = command.rows("select image_id, defect from defects where run = ? order by all", run)
    return [tuple(row.values()) for row in rows]


def test_defects_reach_the_view_the_summary_and_the_report(cleaning, shards, page, tmp_path):
    write_tar(
        shards / "04.tar", sample(40) | {"00040.txt": b"It is <img src=x onerror=alert(1)> next to the"}
    )
    printed = cleaning("import", shards, "--name", "noisy", "--raw").stdout
    planted = [(f"{number:05}", kind) for number, (kind, _) in FAULTS.items()]
    assert found(cleaning) == [*planted, ("00040", "cut_off")]
    assert "6 of 25 captions (24.00 %): 1 empty, 2 cut off, 1 looping, 1 boilerplate and 1 refused" in printed
    assert "refusal: \"I'm sorry, but I can't help with that.\" (image '00007'" in printed
    flagged = cleaning.rows("select image_id, defects from caption_analysis where has_defect order by all")
    assert [(one["image_id"], *one["defects"]) for one in flagged] == found(cleaning)
    figures = "select value from findings where finding in ('defective_percent', 'cut_off_captions')"
    assert sorted(cleaning.column(figures)) == [2, 24]
    cleaning("curate", "noisy", "--name", "clean")
    cleaning("report", "noisy", "clean", "--out", tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    said = page.locator("#defects").inner_text()
    assert "<img src=x onerror=alert(1)>" in said and not page.locator("#defects img").count()
    assert "6 of 25 captions" in said and "19 kept, 0 trimmed and 6 dropped" in said


def test_a_caption_is_pasted_only_on_different_photos(cleaning, tmp_path):
    for name, numbers in {"noisy": range(100), "copies": [*[0] * 6, *range(6, 100)]}.items():
        files = {f"{n}.jpg": photo(number) for n, number in enumerate(numbers)}
        files |= {f"{n}.txt": (PASTED if n < 6 else f"{caption(n)[:-1]} {n}.").encode() for n in range(100)}
        write_tar(tmp_path / f"{name}.tar", files | {"5.txt": f" {PASTED.upper()}".encode()})
        cleaning.imported(tmp_path / f"{name}.tar", name)
    assert found(cleaning) == [(str(number), "duplicate") for number in range(6)]
    assert found(cleaning, "copies") == []


def test_how_an_answer_ended_and_the_runs_prompt_count(cleaning, chat, tmp_path):
    prompt = "Tell us all about the weather here"
    answers = [completion("A dog runs", "length"), completion(f"A dog. {prompt}."), completion("A cat runs")]
    chat.script = lambda asked: asked.image and answers[asked.number]
    photos = write_photos(tmp_path / "photos", 3)
    cleaning("run", "--images", photos, "--model", "openai:seer", "--endpoint", chat.url, "--prompt", prompt)
    assert found(cleaning, "photos") == [("000", "cut_off"), ("001", "leaked_prompt")]


def test_real_output_of_weak_and_dense_captioners_is_spared(cleaning, data):
    nic = json.loads(gzip.decompress((data / "other-outputs/nic_val2014.json.gz").read_bytes()))
    for source in (nic[:1500], data / "densecap-outputs/train2014_50.results.json"):
        assert cleaning.imported(source, replace=True, limit=1500).findings["defective_percent"] < 0.5


@pytest.mark.parametrize("restarting", [False, True])
def test_shards_read_apart_give_what_one_reading_gives(cleaning, tmp_path, restarting):
    folder = write_shards(tmp_path / "set" / "a", 12, restarting=restarting).parent
    write_tar(folder / "b" / "00.tar.gz", {f"in/{name}": one for name, one in sample(30).items()})
    (objects := tmp_path / "objects.json").write_text('{"none": ["dog"]}')
    cleaning.imported(folder, "apart")
    cleaning.imported(folder, "whole", objects=objects)
    assert cleaning.column("select count(*) from shards where shard like 'read %' group by run") == [3]
    query = "select image_id, file_name, path, image_hash, metadata, outcome_item from parts.manifest"
    apart, whole = (
        cleaning.rows(f"{query} where run = ? order by position", run) for run in ("apart", "whole")
    )
    assert apart == whole and len(apart) == 13
    assert (apart[7]["image_id"], apart[-1]["image_id"]) == (
        ("a/01/00001", "b/00/in/00030") if restarting else ("00007", "00030")
    )


def test_a_later_import_reads_only_new_and_changed_shards(cleaning, shards):
    cleaning.imported(shards)
    write_tar(shards / "04.tar", sample(30))
    write_tar(shards / "00.tar", sample(0) | {"00000.txt": b"Something else."})
    result = cleaning.imported(shards)
    assert cleaning.column("select shard from shards where run = 'noisy' and shard like 'read %'") == [
        "read 1 of 2",
        "read 2 of 2",
    ]
    expected = {f"{n:05}": noisy_caption(n) for n in [*range(6, 24), 30]} | {"00000": "Something else."}
    assert cleaning.captions("noisy") == expected
    assert "changed the captions of 1 and left out 5" in " ".join(result.warnings)
    assert len(cleaning.captions(cleaning.imported(shards, "few", limit=3).name)) == 3


def test_damaged_shards_cost_only_their_unreadable_samples(cleaning, shards):
    (shards / "00.tar").write_bytes(b"no tar" * 200)
    (shards / "01.tar").write_bytes((shards / "01.tar").read_bytes()[: 4608 * 2 + 700])
    write_tar(shards / "04.tar", sample(30) | sample(31) | {"00031.jpg": photo(31)[:-40]})
    assert cleaning.imported(shards).status == "complete"
    assert sorted(map(int, cleaning.captions("noisy"))) == [6, 7, *range(12, 24), 30, 31]
    listed = cleaning.column("select parse_filename(source) || ' ' || record from rejected order by 1")
    assert listed == ["00.tar the file", "01.tar bytes from 9,216", "01.tar sample 00008", "04.tar 00031.jpg"]
    result = cleaning.exported("webdataset", run="noisy")
    assert (result.photo_count, result.warnings) == (15, ["left out 1 image of which the run has no photo"])
    with pytest.raises(InputError, match=r"00\.tar: not a tar file"):
        cleaning.imported(shards / "00.tar", "none")


def test_a_large_plain_run_gets_the_analyses_that_it_names(cleaning, shards, monkeypatch, tmp_path):
    cleaning.imported(shards, "small")
    monkeypatch.setattr("capscope.flows.planning.MOST_PARSED", 20)
    light = cleaning.imported(shards)
    assert "claims" in light.skipped["other analyses"] and "words_used" not in light.findings
    assert len(found(cleaning)) == len(FAULTS)
    assert "words_used" in cleaning.imported(shards, "named", analyses=["claims"]).findings
    assert "words_used" in cleaning.imported(shards, "small").findings
    assert len(cleaning.curated("noisy", trim=True)) == 21
    assert "Defective captions" in cleaning("compare", "noisy", "clean").stdout
    cleaning("report", "clean", "--out", tmp_path / "report.html")
    assert cleaning.exported("imagefolder", selected=True).photo_count == 21
