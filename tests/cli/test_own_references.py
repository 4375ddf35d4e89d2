"""A file that holds its references needs no other, in any command."""

import json

import pytest
from typer.testing import CliRunner

from capscope import api
from capscope.base.errors import InputError
from capscope.cli.main import app
from support.rows import SAID, TRUTH, lines, rows


@pytest.fixture
def log(tmp_path):
    logged = rows(
        lambda n, key: {"doc_id": n, "target": str(TRUTH[key]), "filtered_resps": SAID[key], "part": n % 2}
    )
    (tmp_path / "log.jsonl").write_text(lines(logged))
    return tmp_path / "log.jsonl"


def printed(*arguments):
    done = CliRunner().invoke(app, [*map(str, arguments), "--format", "json"], catch_exceptions=False)
    return json.loads(done.stdout)


def test_score_check_and_import_use_the_files_own_references(log, tmp_path):
    (tmp_path / "p.json").write_text(json.dumps(SAID))
    (tmp_path / "r.json").write_text(json.dumps(TRUTH))
    apart = printed("score", tmp_path / "p.json", "--references", tmp_path / "r.json", "--metrics", "cider")
    assert printed("score", log, "--metrics", "cider")["scores"] == apart["scores"]
    with pytest.raises(InputError, match="no references of its own"):
        printed("score", tmp_path / "p.json")
    counts = printed("check", log, "--where", "part=0")["counts"]
    assert (counts["layout"], counts["caption_column"], counts["references"]) == (
        "lmms-eval",
        "filtered_resps",
        4,
    )
    api.import_run(log, warehouse=tmp_path / "w", executor="inline")
    with api.connect(tmp_path / "w") as connection:
        assert connection.sql("select cider from run_scores").fetchall()[0] == pytest.approx(
            [apart["scores"]["cider"]]
        )
        parts = connection.sql("select value from image_metadata where name = 'part' order by image_id")
        assert parts.fetchall() == [("0",), ("1",), ("0",)]
