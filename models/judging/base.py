"""What a judge is beside a model that takes a prompt."""

from collections.abc import Callable
from typing import Any

from capscope.models.backends.prompted import Prompted
from capscope.models.judging.verdicts import question_about


class Judge(Prompted):
    """Its questions bring their own prompts. Those about one image follow one another."""

    is_served = False
    _is_loaded = False

    def given_options(self) -> dict[str, Any]:
        return super().extras

    def load_once(self, find_device: Callable[[], str | None]) -> None:
        if not self._is_loaded:
            self.load(find_device() if self.uses_gpu else None)
            self._is_loaded = True

    def wordings(self, text: str) -> list[str]:
        """The questions about a sentence, VQAScore's first. Their log odds are averaged."""
        return [question_about(text)]
