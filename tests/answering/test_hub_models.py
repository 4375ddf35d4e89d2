"""Real architectures and processors of transformers, with seeded weights."""

import json

import pytest
import transformers as hf
from PIL import Image

from capscope.base.errors import InputError
from capscope.base.fetching import SILENT
from capscope.base.hardware import Gpu
from capscope.models.answering.describing import Photo, describe
from capscope.models.answering.journal import Journal
from capscope.models.answering.records import RejectedError
from capscope.models.backends.registry import find_backend
from support.tiny_models import TOWER, saved, tokenizer_with

T4, A100 = Gpu(0, "T4", 15 * 2**30), Gpu(0, "A100", 80 * 2**30, has_bfloat16=True)


def prepared(model, **options):
    backend = find_backend(f"hf:{model}", options)
    backend.prepare(SILENT)
    return backend


def loaded(folder, says=None, **options):
    """With `says`, the model's last layer is made to write that text."""
    backend = prepared(folder, **{"max_tokens": 80} | options)
    backend.load("cpu")
    generator, step = backend._generator, [0]

    def dictate(_, __, scores):
        tokens = generator.inputs.tokenizer.encode(says + "<eos>")
        scores[..., tokens[min(step[0], len(tokens) - 1)]] = 1e4
        step[0] += 1

    if says:
        generator.model.register_forward_pre_hook(
            lambda _, __, given: step.__setitem__(0, 0) if given["input_ids"].shape[1] > 1 else None,
            with_kwargs=True,
        )
        generator.model.lm_head.register_forward_hook(dictate)
    return backend


def descriptions(backend, sizes=((640, 480),), journal=None):
    found, photos = {}, (Photo(n, Image.new("RGB", size, (n, 0, 0))) for n, size in enumerate(sizes))
    describe(backend, photos, lambda number, _, one: found.update({number: one}), journal)
    return [found[number] for number in range(len(sizes))]


@pytest.mark.parametrize("prompt", ["short", "<start_of_image> here is"])
def test_a_base_model_is_given_its_image_token(gemma, prompt):
    found = descriptions(loaded(gemma, "a dog", prompt=prompt), [(20, 20)] * 3)
    assert [one.captions[0].text for one in found] == ["a dog"] * 3


def test_a_processor_that_adds_its_image_token_is_not_given_a_second(tmp_path):
    tokenizer = tokenizer_with("<bos>", image_token="<image>")
    tokenizer.bos_token = "<bos>"
    images = hf.SiglipImageProcessor(size={"height": 16, "width": 16}, image_seq_length=4)
    processor = hf.PaliGemmaProcessor(images, tokenizer)
    config = hf.PaliGemmaConfig(
        text_config=TOWER | {"vocab_size": len(tokenizer), "num_key_value_heads": 1, "head_dim": 8},
        vision_config=TOWER | {"image_size": 16, "patch_size": 8},
        image_token_index=tokenizer.image_token_id,
        projection_dim=16,
    )
    backend = loaded(saved(tmp_path, hf.PaliGemmaForConditionalGeneration, config, processor), "a dog")
    [answer] = descriptions(backend)[0].answers
    assert (answer["text"], answer["prompt_tokens"]) == ("a dog", 4 + 1 + len("caption en\n"))


def test_a_prompt_that_the_processor_refuses_is_bad_input(gemma):
    with pytest.raises(InputError, match="does not take this --prompt"):
        loaded(gemma, prompt="<start_of_image><start_of_image>")


def test_a_photo_that_the_processor_refuses_costs_no_other(qwen):
    first, thin, last = descriptions(loaded(qwen(), "a dog"), [(64, 48), (2000, 2), (64, 48)])
    assert isinstance(thin, RejectedError) and "aspect ratio" in str(thin)
    assert first.captions[0].text == last.captions[0].text == "a dog"


def test_qwens_boxes_are_in_the_frame_that_its_processor_made(qwen, tmp_path):
    backend = loaded(qwen(), '{"bbox_2d": [28, 21, 56, 42], "label": "a dog"}', prompt="regions")
    for _ in ("as asked", "from the journal"):
        [found] = descriptions(backend, journal=Journal(tmp_path / "replies"))
        assert found.captions[0].box == pytest.approx((160, 120, 160, 120))  # it saw 112 x 84


@pytest.mark.parametrize(
    ("template_end", "options", "says", "captions"),
    [
        ("<think>\n", {}, "It may be a dog, or " * 9, []),
        ("<think>\n", {}, "A cat?</think>a dog", ["a dog"]),
        ("{{ '' if enable_thinking is false else '<think>' }}", {}, "a dog", ["a dog"]),
        ("{{ '' if enable_thinking is false else '<think>' }}", {"enable_thinking": "true"}, "a dog", []),
        ("", {"enable_thinking": "false"}, "a dog", ["a dog"]),
    ],
)
def test_reasoning_is_off_or_is_known_for_what_it_is(qwen, template_end, options, says, captions):
    [found] = descriptions(loaded(qwen(template_end), says, model_options=options))
    assert [one.text for one in found.captions] == captions


def test_a_model_that_only_reasons_is_stopped(qwen):
    backend = loaded(qwen("<think>"), "It may be a dog", max_tokens=4)
    with pytest.raises(InputError, match=r"all empty.*--max-tokens 4096$"):
        descriptions(backend, [(64, 48)] * 20)


def test_a_model_that_overflows_in_float16_gets_float32_and_room_for_it(gemma, tiny_blip, monkeypatch):
    assert [prepared(gemma).dtype_on(gpus) for gpus in ([], [T4], [A100])] == [
        "float32",
        "float32",
        "bfloat16",
    ]
    assert prepared(tiny_blip).dtype_on([T4]) == "float16"
    sizes = []
    for gpu in (T4, A100):
        monkeypatch.setattr("capscope.models.backends.hub.usable_gpus", lambda _, gpu=gpu: [gpu])
        sizes.append(prepared(gemma).memory_bytes(on_gpu=True))
    assert sizes[0] - sizes[1] == 2 * prepared(gemma).weight_count > 0


def test_an_overflow_is_no_answer_and_its_cure_works(gemma, tmp_path):
    model = hf.Gemma3ForConditionalGeneration.from_pretrained(gemma)
    model.get_input_embeddings().weight.data.fill_(6e4)
    model.save_pretrained(gemma)
    with pytest.raises(InputError, match="not numbers in float16: pass --dtype float32"):
        descriptions(loaded(gemma, dtype="float16", max_tokens=3), journal=Journal(tmp_path / "replies"))
    assert not (tmp_path / "replies").exists()
    assert descriptions(loaded(gemma, dtype="float32", max_tokens=3))[0].answers


def test_answers_in_another_precision_are_not_reused(gemma):
    backend = loaded(gemma)
    before = backend.askings()
    backend._generator.model.bfloat16()
    assert before == [0] != backend.askings()


@pytest.mark.parametrize(
    ("name", "config", "converted"),
    [
        ("microsoft/Florence-2-large-ft", None, "florence-community/Florence-2-large-ft"),
        ("OpenGVLab/InternVL3-8B", None, "OpenGVLab/InternVL3-8B-hf"),
        ("OpenGVLab/InternVL3_5-1B", None, "OpenGVLab/InternVL3_5-1B-HF"),
        (None, {"model_type": "florence2", "auto_map": {}}, "florence-community/Florence-2-base"),
        (None, {"model_type": "internvl_chat"}, "OpenGVLab/InternVL3-1B-hf"),
    ],
)
def test_an_original_that_cannot_run_names_its_converted_copy(tmp_path, name, config, converted):
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match=f"--model hf:{converted}$"):
        prepared(name or tmp_path)
