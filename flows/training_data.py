"""What the training flows learn from. Every command's flags load this, so it imports little."""

from dataclasses import dataclass, replace
from pathlib import Path

from capscope.base.errors import InputError
from capscope.base.options import Options, option
from capscope.formats.readers.options import ReferenceOptions
from capscope.formats.records import Dataset


@dataclass(frozen=True, kw_only=True)
class TrainingData(ReferenceOptions):
    images: Path = option(..., "The folder of images.", metavar="DIR")
    references: Path = option(..., "The captions to learn from.", metavar="FILE")
    limit: int | None = option(None, "Take only the first so many images.", ge=1)

    def load(self) -> Dataset:
        from capscope.formats.datasets import dataset_of

        dataset = dataset_of(self.images, self.references, self, use="training")
        return replace(dataset, images=dataset.images[: self.limit])


@dataclass(frozen=True)
class ParserTraining(Options):
    factual: Path = option(..., "The folder with FACTUAL's train.csv and dev.csv.", metavar="DIR")
    sentences: Path | None = option(None, "More examples: JSON Lines of caption and tuples.", metavar="FILE")
    epochs: int | None = option(None, "Passes over the data. By default the shipped parser's.", ge=1)
    seed: int = option(0, "Fixes the first weights and the order of the data.", ge=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        for path in (self.factual / "train.csv", self.factual / "dev.csv", self.sentences):
            if path is not None and not path.is_file():
                raise InputError(f"{path} does not exist")
