import json


def test_check_reports_counts_and_bad_records_and_runs_nothing(offline, scenes):
    (scenes.images / "03.png").write_bytes((scenes.images / "03.png").read_bytes()[:80])
    (scenes.images / "04.png").unlink()
    report = offline.json("check", *scenes.flags())
    assert (report["counts"]["images"], report["counts"]["references"]) == (11, 33)
    assert sorted(row["record"] for row in report["rejected"]) == ["03", "04"]
    assert not offline.warehouse.exists()


def test_check_names_a_bad_line_and_unmatched_ids(offline, scenes, tmp_path):
    lines = [
        json.dumps({"image_id": "00", "captions": ["a", "b"]}),
        "{broken",
        json.dumps({"image_id": "x", "captions": ["c"]}),
    ]
    (tmp_path / "output.jsonl").write_text("\n".join(lines))
    out = offline("check", tmp_path / "output.jsonl", "--references", scenes.references).stdout
    assert "line 2" in out
    assert "such as 'x'" in out


def test_no_matching_id_shows_one_from_each_side(offline, scenes, tmp_path):
    (tmp_path / "output.json").write_text(json.dumps([{"image_id": 777, "caption": "a dog"}]))
    for command in ("check", "import"):
        [line] = offline(
            command, tmp_path / "output.json", "--references", scenes.references, status=2
        ).stderr.splitlines()
        assert "777" in line
        assert "00" in line


def test_a_limit_keeps_the_warnings_on_boxes(offline, scenes, tmp_path):
    rows = [{"image_id": f"0{number}", "caption": "a", "bbox": [500, 500, 900, 900]} for number in range(3)]
    (tmp_path / "output.json").write_text(json.dumps(rows))
    assert (
        "do not fit"
        in offline("check", tmp_path / "output.json", "--images", scenes.images, "--limit", 2).stdout
    )


def test_a_terminal_that_claims_to_be_ascii_gets_the_text(offline, tmp_path):
    (tmp_path / "said.csv").write_text("image_id,caption\n1,a café\n")
    offline.environment["PYTHONIOENCODING"] = "ascii"
    assert "a café" in offline.finish(offline.start("check", tmp_path / "said.csv")).stdout
