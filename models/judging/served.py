"""A judge behind a server that speaks OpenAI's chat completions."""

from typing import Any

from PIL import Image

from capscope.base.storage import hash_value
from capscope.models.answering.records import Question
from capscope.models.backends.served import Served
from capscope.models.judging.base import Judge
from capscope.models.judging.choice import KEY_VARIABLES

_MOST_TOKENS = 16  # the fewest that OpenAI takes
_LISTED_TOKENS = 5  # the most that some services list


class ServedJudge(Judge, Served):
    is_served, uses_gpu = True, False
    key_variables, shard_size = KEY_VARIABLES, 1_000

    @property
    def text(self) -> str:
        """What the server is tested with. A yes or a no would not tell whether it has seen the image."""
        return "What is the main colour of this picture? Answer in one word."

    @property
    def token_limit(self) -> int:
        return _MOST_TOKENS

    def journal_key(self) -> str:
        return hash_value([type(self).__name__, self.identity(), self.decoding()])

    def fields(self, question: Question | None) -> dict[str, Any]:
        return super().fields(question) | {"logprobs": True, "top_logprobs": _LISTED_TOKENS}

    @property
    def needs_control(self) -> bool:
        return True

    def control(self, first: Question) -> Question:
        return Question(first.photo, "", Image.new("RGB", (224, 224), "teal"))
