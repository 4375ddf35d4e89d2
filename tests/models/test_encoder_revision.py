import json
import subprocess
import sys
from pathlib import Path

import huggingface_hub
import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import load_file, save_file

from capscope.base.errors import InputError
from capscope.models.checkpoint import CheckpointInfo
from capscope.models.checkpoint_file import Header
from capscope.models.encoder_revision import encoder_revision
from capscope.models.encoders import load_encoder
from capscope.models.image_codes import CodeReader, ImageFile
from capscope.tasks.features import extract_codes
from support.encoders import saved_encoder

CPU = torch.device("cpu")


def revision_of(encoder, **layout):
    header = Header(kind="nic", layout={"encoder": encoder, **layout}, defaults={}, vocabulary=[])
    return encoder_revision(CheckpointInfo(Path(), "", header))


def double_the_weights(folder):
    file = folder / "model.safetensors"
    save_file({name: weight * 2 for name, weight in load_file(file).items()}, folder / "new")
    (folder / "new").replace(file)


def test_a_stored_encoder_has_no_revision_and_a_missing_one_is_refused(tmp_path):
    assert revision_of("resnet18", encoder_stored=True) is None
    with pytest.raises(InputError, match="cannot load the encoder local-dir"):
        revision_of(f"local-dir:{tmp_path / 'gone'}")


@pytest.mark.parametrize("change", ["weights", "normalisation"])
def test_a_changed_folder_has_another_revision_and_other_features(tmp_path, change):
    name, file = saved_encoder("test_vit", tmp_path), ImageFile(tmp_path / "red.png", "red")
    Image.new("RGB", (32, 32), "red").save(file.path)
    before, code = revision_of(name), CodeReader(name, CPU).read(file)
    assert before == load_encoder(name).revision
    if change == "weights":
        double_the_weights(tmp_path)
    else:
        config = json.loads((tmp_path / "config.json").read_text())
        config["pretrained_cfg"]["mean"] = [0, 0, 0]
        (tmp_path / "config.json").write_text(json.dumps(config))
    reader = CodeReader(name, CPU)
    assert before != revision_of(name) == reader.encoder.revision
    assert (reader.read(file) != code).any()
    with pytest.raises(InputError, match="a worker has other weights"):
        extract_codes.fn(name, before, "cpu", [file])


@pytest.mark.parametrize(
    "name", ["test_resnet", "timm/test_resnet.r160_in1k", "hf-hub:timm/test_resnet.r160_in1k"]
)
def test_the_cached_file_is_hashed_and_loaded_without_a_download(tmp_path, monkeypatch, name):
    repository = tmp_path / "models--timm--test_resnet.r160_in1k"
    snapshot = repository / "snapshots" / "abc"
    for folder in (snapshot, repository / "refs"):
        folder.mkdir(parents=True)
    (repository / "refs" / "main").write_text("abc")
    saved_encoder("test_resnet", snapshot)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    for module in (huggingface_hub, timm.models._hub):
        monkeypatch.setattr(module, "hf_hub_download", lambda *_, **__: pytest.fail("asked the hub"))
    before = revision_of(name)
    double_the_weights(snapshot)
    encoder = load_encoder(name)
    assert before != revision_of(name) == encoder.revision
    assert encoder.backbone.bn1.weight.unique().tolist() == [2]


def test_the_starters_revision_needs_no_torch():
    program = """
import sys
from capscope.models.checkpoint import inspect_checkpoint
from capscope.models.encoder_revision import encoder_revision
print(encoder_revision(inspect_checkpoint("starter")), "torch" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-P", "-c", program], text=True)
    assert printed.split() == [load_encoder("facebook/dinov2-small").revision, "False"]
