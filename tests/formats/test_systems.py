"""A file of several systems is never scored as one, and one system's several captions still are."""

import pytest

from capscope.base.errors import InputError
from support.rows import PROMPT, RIGHT, SAID, advised, lines, read, rows, said, saved

SYSTEMS = {"old": {key: f"A train, number {key}." for key in SAID}, "new one": SAID}


def long(column, names=SYSTEMS, **more):
    return [
        {"image_id": key, column: name, "caption": texts[key]} | more
        for name, texts in zip(names, SYSTEMS.values(), strict=True)
        for key in SAID
    ]


def followed(path, flag="--where", option="where"):
    with pytest.raises(InputError) as error:
        read(path)
    return [said(path, **{option: one}) for one in advised(error, flag)]


EACH = [{key: [text] for key, text in texts.items()} for texts in SYSTEMS.values()]


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize(
    "records",
    [
        long("SYS"),
        long("who wrote it"),
        long("model_name", score=0.5, rank=1),
        long("system_id", (1, 2)),
        long("epoch", (1, 2)),
        sorted(long("source"), key=lambda row: row["image_id"]),
    ],
)
def test_a_column_of_systems_is_named_with_its_values(write, records, kind):
    assert followed(saved(write, records, kind)) == EACH


def listed(texts, name="image_id"):
    return [{name: key, "caption": text} for key, text in texts.items()]


def nested(key):
    return [{"model": name, "text": texts[key]} for name, texts in SYSTEMS.items()]


@pytest.mark.parametrize(
    "content",
    [
        SYSTEMS,
        {"date": "today", "results": {name: listed(texts) for name, texts in SYSTEMS.items()}},
        {"date": "today"} | SYSTEMS,
        [{"model": name, "predictions": listed(texts)} for name, texts in SYSTEMS.items()],
        {name: listed(texts) for name, texts in SYSTEMS.items()},
        {name: listed(texts, "id") for name, texts in SYSTEMS.items()},
        {key: nested(key) for key in SAID},
        rows(lambda _, key: {"image_id": key, "outputs": nested(key)}),
        [row | {"meta": {"model": row.pop("m")}} for row in long("m")],
    ],
)
def test_systems_may_be_keys_or_lie_within(write, content):
    assert followed(write("p.json", content)) == EACH


def test_a_folder_may_have_a_file_or_a_folder_to_a_system(write, tmp_path):
    for number, texts in enumerate(SYSTEMS.values()):
        write(f"files/m{number}.json", listed(texts))
        for key, text in texts.items():
            write(f"folders/m{number}/{key}.txt", text)
    assert followed(tmp_path / "files") == followed(tmp_path / "folders") == EACH


def test_a_column_or_a_key_to_a_system_is_asked_about(write):
    wide = {key: {f"m{n}": texts[key] for n, texts in enumerate(SYSTEMS.values())} for key in SAID}
    records = [{"image_id": key, "prompt": PROMPT} | own for key, own in wide.items()]
    for path in [
        *(saved(write, records, kind) for kind in ("csv", "jsonl")),
        write("keys.json", wide),
        write("within.json", [{"image_id": key, "captions": own} for key, own in wide.items()]),
    ]:
        assert followed(path, "--column", "columns") == EACH


@pytest.mark.parametrize(
    "records",
    [
        long("sample", "ab"),
        long("n", (0, 1)),
        long("kind", ("beam 1", "beam 2")),
        long("finish_reason", ("stop", "length")),
        long("category", ("vehicle", "animal"), x=1, y=2, w=3, h=4),
        [row | {"model": "m", "uid": f"u{number}"} for number, row in enumerate(long("seed", (7, 8)))],
    ],
)
def test_one_systems_samples_and_regions_are_kept(write, records):
    predictions, images = read(write("p.jsonl", lines(records)))
    assert ([len(image.captions) for image in images.values()], predictions.warnings) == ([2, 2, 2], [])


def test_shards_that_share_an_image_are_one_system(write, tmp_path):
    write("out/a.json", listed(SAID)[:2])
    write("out/b.json", [*listed(SAID)[2:], {"image_id": "11", "caption": "Again."}])
    assert said(tmp_path / "out") == RIGHT | {"11": [SAID["11"], "Again."]}


def test_what_may_be_several_systems_is_warned_of(write):
    path = write("p.json", long("style", score=0.5))
    assert [said(path, where=one) for one in advised(read(path)[0].warnings[0], "--where")] == EACH
    apart = rows(lambda number, key: {"id": key, "caption": SAID[key], "model": f"m{min(number, 1)}"})
    assert "the column 'model' has 'm0', 'm1'" in read(write("p.json", apart))[0].warnings[0]


@pytest.mark.parametrize("names", [("prediction", "baseline_prediction"), ("caption", "llava")])
def test_another_systems_column_is_pointed_out(write, names):
    path = write(
        "p.json",
        [{"id": key} | {n: t[key] for n, t in zip(names, SYSTEMS.values(), strict=True)} for key in SAID],
    )
    assert [said(path), said(path, columns=advised(read(path)[0].warnings[0], "--column")[0])] == EACH


def test_the_user_may_say_that_they_are_one(write):
    [texts] = followed(write("p.json", long("model")), "--column", "columns")
    assert texts["11"] == [system["11"] for system in SYSTEMS.values()]
