"""SmolVLM in llama.cpp's format, behind a real `llama-server`."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import gguf
import httpx
from huggingface_hub import snapshot_download
from safetensors.torch import load_file

from capscope.flows.serving.server import free_port
from support.command import wait_for
from support.tools import require

_SHRINKING = 2
_VISION_LAYER = {
    "layer_norm1": "ln1",
    "layer_norm2": "ln2",
    "mlp.fc1": "ffn_up",
    "mlp.fc2": "ffn_down",
    "self_attn.out_proj": "attn_out",
} | {f"self_attn.{part}_proj": f"attn_{part}" for part in "qkv"}
_VISION_REST = {
    "model.vision_model.embeddings.patch_embedding": "v.patch_embd",
    "model.vision_model.embeddings.position_embedding": "v.position_embd",
    "model.vision_model.post_layernorm": "v.post_ln",
    "model.connector.modality_projection.proj": "mm.model.fc",
}


def find_server():
    folders = os.pathsep.join([str(Path(sys.prefix, "llama/bin")), os.environ["PATH"]])
    return require(shutil.which("llama-server", path=folders), "llama-server")


def convert(name, folder):
    """Writes text.gguf and vision.gguf. A photo is one small tile, since conda-forge's build is slow."""
    source = Path(
        snapshot_download(name, allow_patterns=["*.json", "model.safetensors"], ignore_patterns="*/*")
    )
    config, weights = (
        json.loads((source / "config.json").read_text()),
        load_file(source / "model.safetensors"),
    )
    text, vision = (
        gguf.GGUFWriter(folder / "text.gguf", "llama"),
        gguf.GGUFWriter(folder / "vision.gguf", "clip"),
    )
    _describe_text(text, config["text_config"], source)
    _describe_vision(vision, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["text_config"]["num_hidden_layers"])
    for key, tensor in weights.items():
        module, _, kind = key.rpartition(".")
        writer, own = vision, _VISION_REST.get(module)
        if layer := re.fullmatch(r"model\.vision_model\.encoder\.layers\.(\d+)\.(.*)", module):
            own = f"v.blk.{layer[1]}.{_VISION_LAYER[layer[2]]}"
        elif not own:
            writer, own = text, names.get_name(module.replace("text_model.", ""))
            if own.endswith(("attn_q", "attn_k")):  # llama.cpp rotates neighbours, and transformers halves
                halves = tensor.unflatten(0, (-1, 2, config["text_config"]["head_dim"] // 2))
                tensor = halves.transpose(1, 2).flatten(0, 2)
        if own == "v.position_embd":
            side = round(len(tensor) ** 0.5)
            tensor = tensor.unflatten(0, (side, side))[::_SHRINKING, ::_SHRINKING].flatten(0, 1)
        writer.add_tensor(f"{own}.{kind}", tensor.float().numpy())  # 16 bits are far slower on a CPU
    for writer in (text, vision):
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
    return folder


def _describe_text(writer, config, source):
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    tokenizer = json.loads((source / "tokenizer.json").read_text())
    special = {one["content"]: one["id"] for one in tokenizer["added_tokens"]}
    numbers = tokenizer["model"]["vocab"] | special
    tokens = sorted(numbers, key=numbers.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if one in special else gguf.TokenType.NORMAL for one in tokens]
    )
    writer.add_token_merges(list(map(" ".join, tokenizer["model"]["merges"])))
    writer.add_bos_token_id(special["<|im_start|>"])
    writer.add_eos_token_id(special["<end_of_utterance>"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(json.loads((source / "chat_template.json").read_text())["chat_template"])


def _describe_vision(writer, config):
    own = config["vision_config"]
    writer.add_clip_has_vision_encoder(True)
    writer.add_clip_projector_type("idefics3")
    writer.add_vision_projector_scale_factor(config["scale_factor"])
    writer.add_vision_projection_dim(config["text_config"]["hidden_size"])
    writer.add_vision_image_size(own["image_size"] // _SHRINKING)
    writer.add_vision_preproc_image_size(own["image_size"] // _SHRINKING)
    writer.add_vision_patch_size(own["patch_size"])
    writer.add_vision_embedding_length(own["hidden_size"])
    writer.add_vision_feed_forward_length(own["intermediate_size"])
    writer.add_vision_block_count(own["num_hidden_layers"])
    writer.add_vision_head_count(own["num_attention_heads"])
    writer.add_vision_attention_layernorm_eps(own["layer_norm_eps"])
    writer.add_vision_use_gelu(True)
    writer.add_vision_image_mean([0.5] * 3)
    writer.add_vision_image_std([0.5] * 3)


@contextmanager
def llama_server(folder, *flags):
    """Yields its endpoint."""
    port, log = free_port(), folder / "server.log"
    command = [find_server(), "--model", folder / "text.gguf", "--host", "127.0.0.1", "--port", port, *flags]
    with log.open("w") as output:
        server = subprocess.Popen(
            [*map(str, command), "--offline", "--no-warmup", "--flash-attn", "off"],
            stdout=output,
            stderr=output,
        )

    def is_up():
        assert server.poll() is None, log.read_text()
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/health").is_success

    try:
        wait_for(is_up, "llama-server")
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()
        server.wait()
