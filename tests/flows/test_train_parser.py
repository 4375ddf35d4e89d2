import itertools
import json

from support.command import Capscope


def test_a_trained_parser_serves_the_other_commands(capscope, tmp_path):
    pairs = itertools.product(["red", "blue", "small", "old"], ["dog", "car", "hat", "table", "bird"])
    rows = [f'1,1,a {quality} {thing},"( {thing} , is , {quality} )"' for quality, thing in pairs]
    for name, repeats in (("train", 50), ("dev", 1)):
        (tmp_path / f"{name}.csv").write_text(
            "\n".join(["image_id,region_id,caption,scene_graph", *rows * repeats])
        )
    weights = tmp_path / "parser.safetensors"
    assert capscope.json("train", "parser", "--factual", tmp_path, "--out", weights)["tuple_f"] > 0.9

    (tmp_path / "captions.txt").write_text("a small hat\n")
    parsed = Capscope(tmp_path / "warehouse", CAPSCOPE_PARSER=weights)(
        "parse", tmp_path / "captions.txt"
    ).stdout
    assert json.loads(parsed)["tuples"] == [["hat"], ["hat", "small"]]
