import re
from pathlib import Path


def test_the_demo_captions_its_photos_and_names_a_report(capscope):
    out = capscope("demo").stdout
    assert "scored 6 of 6" in out
    assert "capscope sql" in out
    assert "<html" in Path(re.search(r"open (.*\.html)", out)[1]).read_text()
    best = {row["image_id"]: row["caption"] for row in capscope.rows("select * from captions where rank = 1")}
    assert "cat" in best["cat"]
    assert "cup" in best["coffee"]
    assert capscope.column("select count(*) from caption_analysis where levenshtein is null") == [0]
