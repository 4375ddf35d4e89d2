"""`api.run` with a model that lives in the caller's process."""

import gc
import threading
import weakref

import pytest
from PIL import Image

from capscope import api
from capscope.cli.main import app

pytestmark = pytest.mark.filterwarnings("ignore")


class Learner:
    def __init__(self):
        self.word, self.threads = "dog", set()

    def caption(self, images, ending=""):
        self.threads.add(threading.current_thread())
        return [f"<s>a {self.word} of width {image.width}{ending}</s>" for image in images]


@pytest.fixture
def where(tmp_path):
    (photos := tmp_path / "photos").mkdir()
    for width in (8, 9):
        Image.new("RGB", (width, 8)).save(photos / f"{width}.png")
    return {"images": photos, "warehouse": tmp_path / "warehouse"}


def test_changed_weights_never_give_stale_captions(where):
    model = Learner()
    api.run(model=model.caption, name="now", **where)
    model.word = "cat"
    again = api.run(model=model.caption, name="now", **where)
    assert any("kept as 'now.earlier-1'" in warning for warning in again.warnings)
    model.word = "kite"
    api.run(model=model.caption, name="other", model_options={"ending": " today"}, **where)
    query = "select run, caption from captions where image_id = '8' order by run"
    assert api.connect(where["warehouse"]).sql(query).fetchall() == [
        ("now", "a cat of width 8"),
        ("now.earlier-1", "a dog of width 8"),
        ("other", "a kite of width 8 today"),
    ]
    assert model.threads == {threading.current_thread()}  # where torch.no_grad() holds
    with pytest.raises(api.InputError, match=r"call `api\.run` again"):
        app(["rerun", "now", "--warehouse", str(where["warehouse"])], standalone_mode=False)
    gone = weakref.ref(model)
    del model
    gc.collect()
    assert gone() is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"executor": "prefect"}, "runs in the calling process"),
        ({"workers": 2}, "runs in the calling process"),
        ({"model": lambda: []}, "must take a list of images"),
        ({"model": lambda images: "a dog"}, "must return a list"),
        ({"model": Learner}, "is a class"),
    ],
)
def test_what_a_callable_cannot_do_is_named(where, options, message):
    with pytest.raises(api.InputError, match=message):
        api.run(**{"model": Learner().caption} | where | options)
