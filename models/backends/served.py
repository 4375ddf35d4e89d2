"""A model behind a server that speaks OpenAI's chat completions, named as `openai:NAME`."""

import re
from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from capscope.base.errors import InputError
from capscope.base.options import option
from capscope.base.storage import hash_value
from capscope.formats.geometry.qwen_frame import QWEN, steady_qwen_size
from capscope.models.answering.journal import Journal
from capscope.models.answering.reading import Size
from capscope.models.answering.records import BLIND, Answered, Question
from capscope.models.backends.prompted import Prompted

if TYPE_CHECKING:
    from capscope.base.fetching import Listener

_SECONDS_PER_REQUEST = 2
_AUTHORISATION = re.compile(r"(?:^|[_-])key$|apikey|authorization|secret|password|headers", re.IGNORECASE)
_ASKS_FOR_BOXES = re.compile(r"box|coordinat|\blocate|\bdetect|\bground|坐标|框", re.IGNORECASE)
_OWN_FIELDS = ("model", "messages", "n", "stream")


class Served(Prompted):
    """`--model-option` adds fields to each request."""

    # The server idles while a shard's last requests end, and the journal makes a long shard safe.
    shard_size = 5_000
    is_met = False
    key_variables: tuple[str, ...] = ("OPENAI_API_KEY",)

    endpoint: str | None = option(
        None, "The server of an openai: model, such as http://localhost:8000/v1.", metavar="URL"
    )
    concurrency: int = option(8, "The most requests at once, over all workers.", ge=1, le=256)
    timeout: float = option(300.0, "Seconds that a whole request may take.", gt=0, le=86_400)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.family, self.endpoint = self.spec, _checked_endpoint(self.endpoint)
        if any(map(_AUTHORISATION.search, self.model_options)):
            raise InputError(
                "a served model's options are fields of each request, and take no key: set OPENAI_API_KEY"
            )
        if taken := [name for name in _OWN_FIELDS if name in self.model_options]:
            raise InputError(f"--model-option {taken[0]}: capscope sets this field of the request itself")

    def prepare(self, listener: "Listener") -> None:
        requests = self.samples * (self.most_regions if self.regions else 1)
        self.seconds_per_image = requests * _SECONDS_PER_REQUEST / self.concurrency
        self.uses_gpu = self.proposes
        self.settings()  # refuses a prompt that this model lacks
        super().prepare(listener)

    def identity(self) -> str:
        return hash_value([self.spec, self.model_revision])

    @property
    def shares_answers(self) -> bool:
        return bool(self.model_revision)

    def decoding(self) -> dict[str, Any]:
        """Two servers may hold different weights under one name, unless the user vouches for them."""
        weights = (
            {"model_revision": self.model_revision} if self.model_revision else {"endpoint": self.endpoint}
        )
        return weights | super().decoding() | ({"frame": "1,024 to 1,280 cells"} if self._is_framed else {})

    def fields(self, question: Question | None) -> dict[str, Any]:
        """Those that capscope gives a request beside its messages. Without a question it is greedy."""
        sampled = {"temperature": self.heat, "seed": self.seed_of(question)} if question and self.heat else {}
        return {"max_tokens": self.token_limit, "temperature": 0} | sampled

    def shown_size(self, size: Size) -> Size:
        return steady_qwen_size(*size) if self._is_framed else super().shown_size(size)

    def takes_jpeg(self, size: Size) -> bool:
        return not self.regions and self.shown_size(size) == size

    def box_scale(self) -> str | None:
        """Nothing tells in which frame Qwen2.5-VL writes, unless no server changes the one that is sent."""
        is_moved = any(one in repr(self.extras) for one in ("_pixels", "size"))
        scale = super().box_scale()
        return None if scale == QWEN and (is_moved or not self._is_framed) else scale

    def cure_for_reasoning(self) -> str:
        return (
            f"{super().cure_for_reasoning()}, or turn reasoning down with "
            "--model-option reasoning_effort=none (low, where a service has no none)"
        )

    def cure_for_refusal(self, said: str) -> str:
        """Of a field that every request has."""
        if "temperature" in said:
            return "; --model-option temperature=null leaves it out" + ", or lower --temperature" * (
                self.heat > 1
            )
        return next((f"; leave out --model-option {name}" for name in self.extras if name in said), "")

    def opening_requests(self, journal: Journal) -> int:
        """Those that test the server before the first question."""
        return 0 if journal.read(BLIND.photo) else 1 + self.needs_control

    @property
    def needs_control(self) -> bool:
        """Whether its answers would differ from the one without an image, also if the server drops images."""
        return bool(self.heat)

    def control(self, first: Question) -> Question:
        """What is then shown with its own prompt, greedily."""
        return first

    def load(self, device: str | None) -> None:
        from capscope.models.answering.chat import Chat

        self._chat = Chat(self.endpoint or "", self.spec, self.timeout, self.key_variables)
        super().load(device)

    def ask(self, questions: Iterator[Question], journal: Journal) -> Generator[Answered, None, None]:
        from capscope.models.answering.session import Session

        return Session(self, self._chat, journal).ask(questions)

    @property
    def _is_framed(self) -> bool:
        """Whether boxes are expected in Qwen2.5-VL's pixels. Framing would only cost tokens otherwise."""
        if self.box_format or self.regions:
            return self.box_format == QWEN and not self.regions
        return super().box_scale() == QWEN and bool(_ASKS_FOR_BOXES.search(self.text))


def _checked_endpoint(endpoint: str | None) -> str:
    """No message repeats it, since it may hold a key."""
    if not endpoint:
        raise InputError("an openai: model needs --endpoint URL, such as http://localhost:8000/v1")
    try:
        address = urlsplit(endpoint := endpoint.strip())
        is_whole = address.scheme in ("http", "https") and address.hostname and address.port != 0
    except ValueError:
        is_whole = False
    if not is_whole or re.search(r"[^!-~]", endpoint):
        raise InputError("--endpoint must be a whole address, such as http://localhost:8000/v1")
    if "@" in address.netloc or address.query or address.fragment:
        azure = ", and use Azure's address that ends in /openai/v1" * ("api-version" in address.query)
        raise InputError(f"--endpoint is stored, so it takes no password or query: set OPENAI_API_KEY{azure}")
    return endpoint.rstrip("/").removesuffix("/chat/completions")
