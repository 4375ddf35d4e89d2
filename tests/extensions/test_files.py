"""The files that users' code is given, or keeps beside itself, count in its key."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
from safetensors.numpy import save_file

from capscope import api

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
HERE = "from pathlib import Path\nHERE = Path(__file__).parent\n"
COUNTING = """
class Counting(Analysis):
    name, columns = "counting", [Column("n", int, "A number.")]
    source: str = option("", "Where the number is.")

    def compute(self, items, context):
        with open(HERE / "calls.txt", "a") as calls:
            calls.write("x")
        return [{"n": int(%s)} for _ in items]
"""


@pytest.mark.parametrize(
    ("at_import", "expression"),
    [
        ("N = (HERE / 'lists/n.txt').read_text()", "N"),
        ("", "open(HERE / 'lists' / 'n.txt').read()"),
        (
            "import functools\nread = functools.cache(Path.read_text)",
            "read(HERE / ('lis' + 'ts') / ('n.' + 'txt'))",
        ),
        ("from safetensors.numpy import load_file", "load_file(HERE / 'n.safetensors')['n'][0]"),
        ("import importlib", "importlib.import_module('number_beside').N"),
        ("", "open(self.source).read()"),
        ("import importlib", "importlib.import_module('number' + '_beside').N"),
        ("", "open(HERE / 'lists' / 'n.txt', 'r+').read()"),
        ("", "open('given.txt').read()"),
    ],
)
def test_an_analysis_is_run_again_when_and_only_when_a_file_changes(
    study, monkeypatch, at_import, expression
):
    monkeypatch.chdir(study.folder)
    file = study.write("code/counting.py", HERE + at_import + COUNTING % expression)
    options = {
        "analysis": file,
        "name": "run",
        "analysis_options": {"source": str(study.folder / "given.txt") * ("source" in expression)},
    }
    for number, calls in [(1, 1), (1, 1), (2, 2), (1, 2)]:
        for name in ("code/lists/n.txt", "given.txt"):
            study.write(name, str(number))
        study.write("code/number_beside.py", f"N = {number}")
        save_file({"n": np.array([number])}, file.with_name("n.safetensors"))
        study.write("code/notes.md", f"Unrelated, after {calls} calls.")
        assert study.imported(**options).findings["n_mean"] == number
        assert len(file.with_name("calls.txt").read_text()) == calls


def test_a_database_and_a_file_that_was_absent_count(study):
    query = "sqlite3.connect(HERE / ('n' + '.db')).execute('select max(n) from t').fetchone()[0]"
    optional = "Path(__file__).with_suffix('.cfg').exists()"
    file = study.write("counting.py", f"import sqlite3\n{HERE}{COUNTING % f'{query} + {optional}'}")
    for number in (1, 2):
        with closing(sqlite3.connect(file.with_name("n.db"))) as database:
            database.executescript(f"create table if not exists t (n); insert into t values ({number})")
        assert study.imported(analysis=file).findings["n_mean"] == number
    study.write("counting.cfg", "on")
    assert study.imported(analysis=file).findings["n_mean"] == 3


@pytest.mark.parametrize(
    "writes",
    [
        "os.system(f'date +%N > {HERE}/out.txt'), (HERE / 'out.txt').read_text()",
        "sqlite3.connect(HERE / 'out.db').execute(f'create table t{os.urandom(4).hex()} (n)')",
        "open('logs/out.txt', 'a').write('x')",
    ],
)
def test_what_a_model_writes_is_no_change_of_the_model(study, monkeypatch, writes):
    monkeypatch.chdir(study.folder)
    (study.folder / "logs").mkdir()
    source = f"import os, sqlite3\n{HERE}def say(images):\n    {writes}\n    return ['a dog'] * len(images)"
    model = f"python:{study.write('code/model.py', source)}:say"
    for number in (50, 51, 52):
        study.scenes.add([number])
        assert study.run(model, shard_size=2).status == "complete"


def test_a_models_options_may_be_paths_and_tuples(study):
    source = "def say(images, ck, size): return [f'{Path(ck).read_text()} {size[1]}'] * len(images)"
    model = f"python:{study.write('code/model.py', HERE + source)}:say"
    study.run(model, model_options={"ck": study.write("word", "dog"), "size": (3, 4)})
    assert study.column("select distinct caption from captions") == ["dog 4"]
    with pytest.raises(api.InputError, match="what JSON can hold, not object"):
        study.run(model, model_options={"ck": object()})


def test_a_new_file_among_those_that_are_listed_counts(study):
    file = study.write(
        "counting.py", HERE + COUNTING % "sum(int(one.read_text()) for one in HERE.glob('*.n'))"
    )
    for name, total in [("a.n", 1), ("b.n", 2)]:
        study.write(name, "1")
        assert study.imported(analysis=file).findings["n_mean"] == total


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("def say(images, ck): return [Path(ck, 'word').read_text()] * len(images)", {"ck": "ck"}),
        ("def say(images, cks): return [Path(cks[0], 'word').read_text()] * len(images)", {"cks": ["ck"]}),
        ("def say(images): return [(HERE.parent / 'code/ck/word').read_text()] * len(images)", {}),
        *(
            ("def say(images, ck): return [Path('ck', 'word').read_text()] * len(images)", {"ck": named})
            for named in ("ck/w*", "other, ck/word", '{"weights": "ck/word"}')
        ),
    ],
)
def test_other_weights_are_another_model(study, monkeypatch, source, options):
    monkeypatch.chdir(study.folder)
    model, weights = (
        f"python:{study.write('code/model.py', HERE + source)}:say",
        "ck/word" if options else "code/ck/word",
    )
    study.write(weights, "a dog")
    study.run(model, model_options=options, name="first")
    study.write(weights, "a cat")
    with pytest.raises(api.InputError, match="an earlier version of that model"):
        study.run(model, model_options=options, name="first")
    study.run(model, model_options=options, name="second")
    assert study.rows("select distinct run, caption from captions order by 1") == [
        ("first", "a dog"),
        ("second", "a cat"),
    ]


def test_a_word_that_names_a_folder_stays_a_word_and_a_rerun_finds_the_folder(study, monkeypatch, offline):
    monkeypatch.chdir(study.folder)
    study.write("ck/word", "a dog")
    source = (
        "def say(images, ck, topic): return [f\"{Path(ck, 'word').read_text()} in {topic}\"] * len(images)"
    )
    model = f"python:{study.write('model.py', HERE + source)}:say"
    study.run(model, model_options={"ck": "ck", "topic": "scenes"})
    assert study.column("select distinct caption from captions") == ["a dog in scenes"]
    assert offline.json("rerun", "scenes", cwd="/")["shards"] == []
    study.scenes.add([50])
    assert offline.json("rerun", "scenes", cwd="/")["shards"] != []
    assert study.column("select distinct caption from captions") == ["a dog in scenes"]


def test_a_file_that_changes_under_way_commits_nothing(study):
    # Another thread stands for the user's editor.
    changing = "[open(HERE / 'n.txt').read(), Pool().submit((HERE / 'n.txt').write_text, '2').result()][0]"
    pool = "from concurrent.futures import ThreadPoolExecutor as Pool"
    study.write("n.txt", "1")
    with pytest.raises(api.RunFailedError, match=r"its file n\.txt differs"):
        study.imported(analysis=study.write("counting.py", f"{pool}\n{HERE}{COUNTING % changing}"))
    assert study.column("select count(n) from caption_analysis") == [0]


def test_a_model_that_failed_may_be_mended_under_its_name(study):
    model = f"python:{study.write('model.py', 'def say(images): return 1 / 0')}:say"
    with pytest.raises(api.RunFailedError, match="ZeroDivisionError"):
        study.run(model)
    study.write("model.py", "def say(images): return ['a dog'] * len(images)")
    assert study.run(model).status == "complete"
