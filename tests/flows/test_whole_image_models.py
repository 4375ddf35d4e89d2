from capscope.formats.text import normalise
from support.command import INLINE
from support.encoders import saved_encoder
from support.scenes import SENTENCES


def test_nic_and_retrieval_are_trained_by_flows_and_then_run(
    capscope, scenes, on_cluster, tmp_path, tmp_path_factory
):
    data = ["--images", scenes.images, "--references", scenes.references]
    small = ["--encoder", saved_encoder("test_resnet", tmp_path_factory.mktemp("encoder")), "--epochs", 1]
    (scenes.images / "11.png").write_bytes(b"cut short")
    for kind in ("retrieval", "nic"):
        model = tmp_path / f"{kind}.safetensors"
        figures = capscope.json("train", kind, *data, *small, "--out", model, *on_cluster)
        assert figures["training_images"] == 11
        assert "not an image" in (tmp_path / f"{kind}.rejected.csv").read_text()
        assert model.with_suffix(".curves.png").is_file()
        # Workers encode the images for the first model, and the second finds them cached.
        assert scenes.opened() == (list(range(12)) if kind == "retrieval" else [11])

        capscope(
            "run", "--images", scenes.images, "--model", model, "--name", kind, "--min-score=99", *INLINE
        )
        scenes.opened()
        rows = capscope.rows("select caption, levenshtein from caption_analysis where run = ?", kind)
        assert len(rows) == 11
        assert all(row["levenshtein"] is not None for row in rows)
    retrieved = capscope.rows("select caption, levenshtein from caption_analysis where run = 'retrieval'")
    assert {row["levenshtein"] for row in retrieved} == {0}
    assert {normalise(row["caption"]) for row in retrieved} <= set(map(normalise, SENTENCES))
