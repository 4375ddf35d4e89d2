"""A judge that runs here: any model that `--model hf:` takes and that can be asked a question."""

from collections.abc import Generator, Iterator
from itertools import groupby, islice
from typing import Any

from capscope.base.storage import hash_value
from capscope.models.answering.journal import Journal
from capscope.models.answering.records import Answered, Question, RejectedError, Reply
from capscope.models.backends.hub import Hub
from capscope.models.judging.base import Judge
from capscope.models.judging.verdicts import question_about, question_of_truth

# They would enlarge even a small photo to 17 tiles; five cost five times as much and gained little.
_TILING_FAMILIES = ("idefics3", "smolvlm")
_PHOTOS_AT_ONCE = {"cpu": 1, "cuda": 8}
_TOKENS_AT_ONCE = {"cpu": 2_048, "cuda": 32_768}


class HubJudge(Judge, Hub):
    shard_size = 20

    @property
    def text(self) -> str:
        """What the model's inputs are tried with."""
        return question_about("a dog")

    @property
    def extras(self) -> dict[str, Any]:
        return (
            {"do_image_splitting": False} if self.family in _TILING_FAMILIES else {}
        ) | self.given_options()

    def wordings(self, text: str) -> list[str]:
        """A small model's errors under two wordings partly cancel, and the second costs it little."""
        return [question_about(text), question_of_truth(text)]

    def journal_key(self) -> str:
        return hash_value(
            [type(self).__name__, self.identity(), self.version, self.extras, self.dtype, self.image_size]
        )

    def load(self, device: str | None) -> None:
        from capscope.models.judging.first_words import FirstWords

        super().load(device)
        place = self._generator.model.device.type
        self.batch_size = self.images_per_batch or _PHOTOS_AT_ONCE[place]
        self._words = FirstWords(self._generator, _TOKENS_AT_ONCE[place])

    def ask(self, questions: Iterator[Question], journal: Journal) -> Generator[Answered, None, None]:
        groups = (list(own) for _, own in groupby(questions, lambda question: id(question.image)))
        while batch := list(islice(groups, self.batch_size)):
            for question, reply in self._answers(batch):
                if isinstance(reply, Reply):
                    journal.keep(question, reply)
                yield question, [reply] if isinstance(reply, Reply) else reply

    def _answers(self, batch: list[list[Question]]) -> list[tuple[Question, Reply | RejectedError]]:
        """A batch that fails is halved. If the GPU had no room for it, so are those after it."""
        import torch

        from capscope.models.answering.generator import UnfitImageError

        asked, half = [question for own in batch for question in own], len(batch) // 2
        images = [own[0].image for own in batch if own[0].image]
        try:
            replies = self._words.of(images, [[question.prompt for question in own] for own in batch])
            return list(zip(asked, replies, strict=True))
        except UnfitImageError as error:
            if not half:
                return [(one, RejectedError(f"the judge does not take it: {error}")) for one in asked]
        except torch.OutOfMemoryError:
            if not (half or self._words.shrink()):
                raise
            self.batch_size = max(1, half)
        return [pair for part in (batch[:half], batch[half:]) if part for pair in self._answers(part)]
