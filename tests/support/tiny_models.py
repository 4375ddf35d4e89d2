"""Folders of real architectures of transformers, with seeded weights."""

import string

import pytest

TOWER = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
TURN = (
    "{% for part in messages[0].content %}"
    "{{ part.text if part.type == 'text' else '<|vision_start|><|image_pad|><|vision_end|>' }}{% endfor %}\n"
)


@pytest.fixture(scope="session")
def tiny_clip(tmp_path_factory):
    """A real CLIP's folder, with seeded weights and a token for each letter."""
    import torch
    from transformers import CLIPConfig, CLIPImageProcessor, CLIPModel, CLIPProcessor, CLIPTokenizer

    folder = tmp_path_factory.mktemp("clip")
    tokens = [letter + end for letter in string.ascii_lowercase + ".," for end in ("", "</w>")]
    vocabulary = {token: number for number, token in enumerate([*tokens, "<|startoftext|>", "<|endoftext|>"])}
    ends = {"bos_token_id": len(tokens), "eos_token_id": len(tokens) + 1, "vocab_size": len(vocabulary)}
    vision = TOWER | {"image_size": 16, "patch_size": 8}
    torch.manual_seed(0)
    CLIPModel(CLIPConfig(text_config=TOWER | ends, vision_config=vision, projection_dim=4)).save_pretrained(
        folder
    )
    images = CLIPImageProcessor(size={"shortest_edge": 16}, crop_size=16)
    CLIPProcessor(images, CLIPTokenizer(vocab=vocabulary, merges=[])).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_blip(tmp_path_factory):
    """A model without a chat template, with seeded weights."""
    import torch
    import transformers as hf

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"a dog cat on red mat sits runs".split()]
    text = {"vocab_size": len(words), "bos_token_id": 2, "sep_token_id": 3, "encoder_hidden_size": 16}
    config = hf.BlipConfig(
        text_config=TOWER | text, vision_config=TOWER | {"image_size": 16, "patch_size": 8}
    )
    folder = tmp_path_factory.mktemp("blip")
    torch.manual_seed(0)
    model = hf.BlipForConditionalGeneration(config)
    # Special tokens alone would be empty answers, which stop a run.
    model.text_decoder.cls.predictions.bias.data[:5] = -10
    model.save_pretrained(folder)
    tokenizer = hf.BertTokenizer(vocab={word: number for number, word in enumerate(words)})
    hf.BlipProcessor(hf.BlipImageProcessor(size={"height": 16, "width": 16}), tokenizer).save_pretrained(
        folder
    )
    return folder


def tokenizer_with(*special, **named):
    """A token for each character."""
    import transformers as hf
    from tokenizers import Tokenizer, decoders, models

    vocabulary = {one: number for number, one in enumerate(["<pad>", "<eos>", *string.printable])}
    core = Tokenizer(models.BPE(vocabulary, []))
    core.decoder = decoders.Fuse()
    core.add_special_tokens([*special, *named.values()])
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=core, pad_token="<pad>", eos_token="<eos>", extra_special_tokens=named
    )


def saved(folder, model_class, config, processor):
    import torch

    torch.manual_seed(0)
    model_class(config).save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


@pytest.fixture
def gemma(tmp_path):
    """A base model, without a chat template."""
    import transformers as hf

    named = {
        "boi_token": "<start_of_image>",
        "eoi_token": "<end_of_image>",
        "image_token": "<image_soft_token>",
    }
    tokenizer = tokenizer_with(**named)
    config = hf.Gemma3Config(
        text_config=TOWER | {"vocab_size": len(tokenizer), "num_key_value_heads": 1, "head_dim": 8},
        vision_config=TOWER | {"image_size": 16, "patch_size": 8},
        mm_tokens_per_image=4,
        image_token_index=tokenizer.image_token_id,
    )
    images = hf.Gemma3ImageProcessor(size={"height": 16, "width": 16})
    processor = hf.Gemma3Processor(images, tokenizer, image_seq_length=4)
    return saved(tmp_path / "gemma", hf.Gemma3ForConditionalGeneration, config, processor)


@pytest.fixture
def qwen(tmp_path):
    """A fine-tune with limits of its own on the pixels."""
    import transformers as hf

    def make(template_end=""):
        marks = ["<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"]
        tokenizer = tokenizer_with(*marks, "<think>", "</think>")
        names = ["vision_start_token_id", "vision_end_token_id", "image_token_id", "video_token_id"]
        rope = {"rope_type": "default", "mrope_section": [2, 1, 1], "rope_theta": 1e4}
        config = hf.Qwen2_5_VLConfig(
            text_config=TOWER
            | {"vocab_size": len(tokenizer), "num_key_value_heads": 1, "rope_parameters": rope},
            vision_config={"depth": 1, "hidden_size": 16, "out_hidden_size": 16, "num_heads": 2},
            **dict(zip(names, tokenizer.convert_tokens_to_ids(marks), strict=True)),
        )
        images = hf.Qwen2VLImageProcessor(size={"shortest_edge": 4 * 784, "longest_edge": 12 * 784})
        processor = hf.Qwen2_5_VLProcessor(
            images, tokenizer, hf.Qwen2VLVideoProcessor(), chat_template=TURN + template_end
        )
        return saved(tmp_path / "qwen", hf.Qwen2_5_VLForConditionalGeneration, config, processor)

    return make
