"""An option that holds a secret reaches the model or the analysis, and nothing else."""

import json

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscope.base.secrets import concealed, masked, revealed, scrubbed
from support.chat_server import failure, write_photos
from support.command import INLINE, Capscope

KEY = "Zq81-hunter2-Zq81"
MODEL = """
import sys

def say(images, fails="", **options):
    assert "Zq81-hunter2-" + "Zq81" in repr(options), "the secret did not arrive"
    print("options", options, file=sys.stderr)
    if fails:
        raise ValueError(f"the service refused {options}")
    return ["a dog"] * len(images)
"""
ANALYSIS = """
class Remote(Analysis):
    name, columns = "remote", [Column("key_length", int, "The length of the key.")]
    token: str = option("", "A key.")
    handshake: str = option("", "Another.", secret=True)

    def signature(self):
        return f"remote of {self.token}"

    def compute(self, items, context):
        return [{"key_length": len(self.token + self.handshake)} for _ in items]
"""


def holders(folder, *said):
    """The files under the folder, and the outputs, that hold the key."""
    texts = {str(file): file.read_bytes() for file in folder.rglob("*") if file.is_file()}
    for database in folder.rglob("*.duckdb"):
        with duckdb.connect(database, read_only=True) as published:
            texts["records"] = repr(published.sql("from parts.run_records").fetchall()).encode()
    texts |= {f"output {n}": (one.stdout + one.stderr).encode() for n, one in enumerate(said)}
    return [name for name, content in texts.items() if KEY.encode() in content]


@pytest.mark.parametrize(
    "options",
    [
        *(
            {name: KEY}
            for name in "api_key apiKey token HF_TOKEN password client_secret x-api-key my_key".split()
        ),
        {"auth": ["me", KEY]},
        {"client": {"headers": {"Authorization": f"Bearer {KEY}"}}},
        {"config": json.dumps({"size": 3, "credentials": KEY})},
        {"url": f"https://me:{KEY}@host/path"},
        {"url": f"https://host/path?size=3&key={KEY}"},
        {"anything": f"sk-{KEY}"},
        {"arguments": f"--size 3 --api-key {KEY}"},
        {"arguments": ["--size", "3", "--api-key", KEY]},
        {"settings": f"size=3 password={KEY}"},
        {"pairs": [["size", 3], ["api_key", KEY]]},
        {"pairs": json.dumps([["size", "3"], ["api_key", KEY]])},
        {"providers": [{"name": "api_key", "value": KEY}]},
    ],
)
def test_secrets_are_told_by_name_or_by_shape(options):
    stored = concealed(options, "model")
    assert KEY not in repr([stored, masked(options)]) and revealed(stored) == options
    assert concealed(stored, "model") == stored


def test_a_secret_is_struck_however_an_error_quotes_it():
    concealed({"Authorization": "Bearer Zq81-bare", "api_key": "Zq81+a/b=", "url": "x://me:Zq81%40c@h"}, "m")
    assert "Zq81" not in scrubbed("token Zq81-bare for ?k=Zq81%2Ba%2Fb%3D, password Zq81@c")


def test_other_options_are_left_alone_and_a_doubtful_one_still_counts_in_a_key():
    plain = {"max_tokens": "9", "eos_token": "</s>", "sort_key": "col2", "key": "colour", "author": "Ann Lee"}
    plain |= {
        "use_auth_token": True,
        "tokenizer": "gpt2",
        "url": "https://host/path?size=3",
        "keywords": "a,b",
        "foods": ["cookie", "cake"],
        "arguments": "--max-tokens 9 --use-auth --size 3",
    }
    assert concealed(plain, "model") == masked(plain) == plain
    assert masked({"my_key": "Column-1"}) != masked({"my_key": "Column-2"})
    assert masked({"api_key": "Column-1"}) == masked({"api_key": "Column-2"})


@given(st.dictionaries(st.sampled_from(["token", "key", "url", "a"]), st.text('ab:/@?=&"{} k1', max_size=20)))
def test_concealing_loses_nothing(options):
    assert revealed(concealed({"nested": options} | options, "model")) == {"nested": options} | options


def test_a_secret_reaches_a_model_and_an_analysis_and_is_stored_nowhere(study, offline, tmp_path):
    model, analysis = study.write("model.py", MODEL), study.write("remote.py", ANALYSIS)
    flags = ["run", "--images", study.scenes.images, "--model", f"python:{model}:say", "--analysis", analysis]
    flags += ["--analysis-option", f"token={KEY}", "--analysis-option", f"handshake={KEY}", *INLINE]
    said = [offline(*flags, "--model-option", f"api_key={KEY}")]
    assert offline.column("select distinct key_length from caption_analysis") == [2 * len(KEY)]
    said += [offline("report", "scenes", "--out", offline.warehouse / "report.html")]
    said += [offline(*flags, "--model-option", f"password={KEY}", status=2)]
    said += [offline(*flags, "--name=b", "--model-option=fails=1", f"--model-option=token={KEY}", status=1)]
    assert "the service refused" in said[-1].stderr
    assert holders(offline.warehouse, *said) == []

    assert offline.json(*flags, "--model-option", f"api_key=new-{KEY}")["shards"] == []
    assert "set CAPSCOPE_SECRET_" in offline("rerun", "scenes", status=2).stderr


def test_a_variable_reaches_the_workers_of_a_cluster_that_lack_it(study, on_server, on_cluster, prefect_url):
    import httpx

    command = Capscope(study.warehouse, **on_server, DOOR=KEY)
    flags = ["--images", study.scenes.images, "--model", f"python:{study.write('model.py', MODEL)}:say"]
    flags += ["--model-option", "door=env:DOOR", "--model-option", f"token={KEY}x", *on_cluster]
    said = [command("run", *flags), command("run", *flags, "--name=b", "--model-option=fails=1", status=1)]
    assert holders(command.warehouse, *said) == []
    records = [
        httpx.post(f"{prefect_url}/{kind}/filter", timeout=60).text
        for kind in ("flow_runs", "task_runs", "logs")
    ]
    assert "env:DOOR" in records[0] and KEY not in "".join(records)


def test_a_served_model_is_sent_its_secret(chat, offline, tmp_path):
    command = Capscope(offline.warehouse, DOOR=KEY)
    chat.script = lambda asked: asked.number == 1 and failure(400, f"too dark for {asked.body['token']}")
    flags = [
        "--images",
        write_photos(tmp_path / "photos", 2),
        "--model",
        "openai:seer",
        "--endpoint",
        chat.url,
    ]
    said = command(
        "run", *flags, "--model-option", 'extra={"door": "{env:DOOR}"}', f"--model-option=token={KEY}"
    )
    assert (chat.asked[-1].body["extra"], chat.asked[-1].body["token"]) == ({"door": KEY}, KEY)
    assert command.column("select reason from rejected") == ["the server answered 400: too dark for [secret]"]
    assert holders(command.warehouse, said) == []
    assert "DOOR, which is not set" in offline("run", *flags, "--model-option=door=env:DOOR", status=2).stderr
