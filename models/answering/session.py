"""Many requests to one server: how many at once, how long a fault is waited out, and when to give up."""

import random
import threading
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import chain, count, islice
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from PIL import Image

from capscope.formats.storage import hash_value
from capscope.models.answering.chat import Chat, ServerFaultError, data_url
from capscope.models.answering.journal import Journal
from capscope.models.answering.records import BLIND, Answered, Question, RejectedError, Reply

if TYPE_CHECKING:
    from capscope.models.backends.served import Served

FIRST_DELAY_SECONDS = 0.5
_LONGEST_DELAY_SECONDS = 30
# The delays double, so these come to about 8 seconds, 2 minutes and 12 minutes.
_RETRIES = {"refused": 0, "faulty": 4, "busy": 9, "unreachable": 9, "limited": 28}
_RETRIES_AT_FIRST_CONTACT = 1
_LONGEST_RETRY_AFTER_SECONDS = 900
_CONTROL_SIZE = (64, 64)


class ServerDownError(ConnectionError):
    """The server fails whatever it is asked."""


class _StoppedError(Exception):
    pass


class Session:
    """One stream of questions. An answer is in the journal before its place goes to the next request."""

    def __init__(self, backend: "Served", chat: Chat, journal: Journal) -> None:
        self._backend, self._chat, self._journal = backend, chat, journal
        self._name = f"server-{hash_value(chat.endpoint)[:10]}"
        self._places: SimpleQueue[int] = SimpleQueue()
        for place in range(backend.concurrency):
            self._places.put(place)
        self._stopped, self._checking = threading.Event(), threading.Lock()
        self._blind: Reply | None = None
        self._answer_count = 0

    def ask(self, questions: Iterator[Question]) -> Generator[Answered, None, None]:
        if (first := next(questions, None)) is None:
            return
        self._meet(first)
        ended: SimpleQueue[Answered] = SimpleQueue()
        # A few more than the server takes, so that the next image is always encoded and waiting.
        window, running = self._backend.concurrency + max(2, self._backend.concurrency // 2), 0
        questions = chain([first], questions)
        try:
            while True:
                for question in islice(questions, window - running):
                    threading.Thread(target=self._work, args=[question, ended], daemon=True).start()
                    running += 1
                if not running:
                    return
                (question, outcome), running = ended.get(), running - 1
                if isinstance(outcome, list | RejectedError | ServerFaultError):
                    yield question, outcome
                elif not isinstance(outcome, _StoppedError):
                    raise outcome
        except Exception:
            self._stopped.set()
            for _ in range(running):  # they are paid for
                ended.get()
            raise
        finally:
            self._stopped.set()

    def _meet(self, first: Question) -> None:
        """Ask the prompt without an image, once for all workers and reruns. It shows a wrong key at the cost
        of one request, and what a server that drops images would say of each.
        """
        with self._journal.holding(self._name):
            if kept := self._journal.read(BLIND.photo).get(BLIND.key):
                self._blind = kept[0]
                return
            try:
                self._blind = self._patiently(None, self._backend.fields(None))
            except ServerFaultError as fault:  # some servers insist on an image
                if fault.kind == "faulty" or fault.kind == "refused":
                    self._check_server()
                elif fault.kind == "unreachable":
                    raise self._chat.unusable(str(fault)) from None
                else:
                    raise ServerDownError(str(fault)) from None
                self._blind = Reply("")
            if self._backend.heat and first.image:  # a sample would differ from it, seen or not
                with suppress(ServerFaultError):
                    self._patiently(data_url(first.image), self._backend.fields(None))
            self._journal.keep(BLIND, self._blind)

    def _work(self, question: Question, ended: SimpleQueue[Answered]) -> None:
        outcome: list[Reply] | Exception
        try:
            outcome = [self._answer(question)]
        except Exception as error:
            outcome = error
            if not isinstance(error, RejectedError | ServerFaultError):
                self._stopped.set()
        ended.put((question, outcome))

    def _answer(self, question: Question) -> Reply:
        assert question.image is not None
        answers_before = self._answer_count
        try:
            return self._patiently(data_url(question.image), self._backend.fields(question), question)
        except ServerFaultError as fault:
            with self._checking:
                if self._answer_count == (0 if fault.kind == "refused" else answers_before):
                    self._check_server()
            if fault.kind == "refused":
                raise RejectedError(str(fault)) from None
            raise

    def _check_server(self) -> None:
        """A plain grey image tells whether the server is at fault, or only what it was asked."""
        try:
            grey = data_url(Image.new("RGB", _CONTROL_SIZE, "grey"))
            self._request(grey, self._backend.fields(None), None)
        except ServerFaultError as fault:
            self._stopped.set()
            if fault.kind == "refused" or (
                fault.kind in ("faulty", "unreachable") and not self._backend.is_met
            ):
                hint = "; --model-option temperature=null leaves it out" * ("temperature" in str(fault))
                listed = "" if fault.kind == "unreachable" else self._chat.other_models()
                raise self._chat.unusable(f"{fault}{hint or listed}") from None
            raise ServerDownError(str(fault)) from None

    def _patiently(
        self, image_url: str | None, fields: dict[str, Any], question: Question | None = None
    ) -> Reply:
        faults = Counter[str]()
        for attempt in count():
            try:
                return self._request(image_url, fields, question)
            except ServerFaultError as fault:
                faults[fault.kind] += 1
                is_stranger = fault.kind == "unreachable" and not self._backend.is_met
                if faults[fault.kind] > (_RETRIES_AT_FIRST_CONTACT if is_stranger else _RETRIES[fault.kind]):
                    raise
                delay = min(FIRST_DELAY_SECONDS * 2**attempt, _LONGEST_DELAY_SECONDS) * random.uniform(
                    0.75, 1
                )
                self._stopped.wait(min(max(delay, fault.wait or 0), _LONGEST_RETRY_AFTER_SECONDS))
        raise AssertionError

    def _request(self, image_url: str | None, fields: dict[str, Any], question: Question | None) -> Reply:
        place, backend = self._places.get(), self._backend
        try:
            with self._journal.holding(f"{self._name}-{place}"):
                if self._stopped.is_set():
                    raise _StoppedError
                reply = self._chat.send(image_url, backend.text, backend.token_limit, fields)
                backend.is_met = True
                if image_url:
                    self._refuse_blindness(reply)
                    self._answer_count += 1
                if question:
                    self._journal.keep(question, reply)
                return reply
        except (ServerFaultError, _StoppedError):
            raise
        except Exception:
            self._stopped.set()  # before the place is free
            raise
        finally:
            self._places.put(place)

    def _refuse_blindness(self, reply: Reply) -> None:
        """Tokens alone would not do: some servers count none for an image."""
        if (blind := self._blind) is None or reply.text != blind.text:
            return
        if reply.prompt_tokens and blind.prompt_tokens:
            is_blind = reply.prompt_tokens <= blind.prompt_tokens
        else:
            is_blind = bool(reply.text)
        if is_blind:
            raise self._chat.unusable(
                "the server drops the image: it answers the same without one, and counts no tokens for it"
            )
