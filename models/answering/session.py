"""Many requests to one server: how many at once, how long a fault is waited out, and when to give up."""

import random
import threading
import time
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import chain, islice
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from PIL import Image
from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_exponential

from capscope.base.errors import InputError
from capscope.base.storage import hash_value
from capscope.formats.answers.reasoning import without_thoughts
from capscope.formats.jpeg import new_jpeg
from capscope.models.answering.chat import Chat
from capscope.models.answering.journal import Journal
from capscope.models.answering.records import BLIND, REFUSAL, Answered, Question, RejectedError, Reply
from capscope.models.answering.responses import ServerFaultError

if TYPE_CHECKING:
    from capscope.models.backends.served import Served

FIRST_DELAY_SECONDS = 0.5
_LONGEST_DELAY_SECONDS = 30
# The delays double, so these come to about 8 seconds, 80 seconds, 2 minutes and 12 minutes.
_RETRIES = {"refused": 0, "faulty": 4, "spent": 8, "busy": 9, "unreachable": 9, "limited": 28}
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
        self._well_at = 0.0  # when the latest request about an image began that was answered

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
                    self._check_server(first, fault)
                else:
                    raise self._ending(fault) from None
                self._blind = Reply("")
            if self._backend.needs_control and (control := self._backend.control(first)).image:
                with suppress(ServerFaultError, RejectedError):
                    self._patiently(control.jpeg or _encoded(control), self._backend.fields(None))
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
        """A refusal is a verdict on the photo only if the server answers about another afterwards. One that
        names no cause in the photo, or is of a JPEG that its decoder may not suit, must also come twice.
        """
        fields = self._backend.fields(question)
        for jpeg, is_last in ((question.jpeg, False), (None, True)):
            try:
                return self._patiently(jpeg or _encoded(question), fields, question)
            except ServerFaultError as fault:
                self._check_server(question, fault)
                if fault.kind != "refused":
                    raise
                if is_last or (fault.names_the_photo and not jpeg):
                    raise RejectedError(str(fault)) from None
        raise AssertionError

    def _check_server(self, question: Question, fault: ServerFaultError) -> None:
        """The same question about a plain grey image tells whether the server is at fault."""
        failed_at = time.monotonic()
        with self._checking:
            if self._well_at > failed_at:
                return
            grey, fields = new_jpeg(Image.new("RGB", _CONTROL_SIZE, "grey")), self._backend.fields(question)
            try:  # any other fault has been waited for already
                (self._patiently if fault.kind == "refused" else self._request)(grey, fields, None)
            except ServerFaultError as again:
                self._stopped.set()
                raise self._ending(again) from None

    def _ending(self, fault: ServerFaultError) -> InputError | ServerDownError:
        """For a fault that every request would meet."""
        if fault.kind == "spent" or (fault.kind == "unreachable" and not self._backend.is_met):
            return self._chat.unusable(str(fault))
        if fault.kind == "refused" or (fault.kind == "faulty" and not self._backend.is_met):
            cure = self._backend.cure_for_refusal(str(fault)) or self._chat.other_models()
            return self._chat.unusable(f"{fault}{cure}")
        return ServerDownError(str(fault))

    def _patiently(
        self, jpeg: bytes | None, fields: dict[str, Any], question: Question | None = None
    ) -> Reply:
        faults, well_at = Counter[str](), self._well_at

        def is_hopeless(state: RetryCallState) -> bool:
            nonlocal well_at
            if self._well_at > well_at:  # an account that pays for others is not empty
                faults["spent"], well_at = 0, self._well_at
            faults[kind := _fault_of(state).kind] += 1
            is_stranger = kind == "unreachable" and not self._backend.is_met
            return faults[kind] > (_RETRIES_AT_FIRST_CONTACT if is_stranger else _RETRIES[kind])

        def encode_anew(state: RetryCallState) -> None:
            nonlocal jpeg
            if _fault_of(state).kind == "faulty" and question and jpeg is question.jpeg:
                jpeg = _encoded(question)  # Ollama's decoder fails on flaws that others pass over

        retrying = Retrying(
            retry=retry_if_exception_type(ServerFaultError),
            stop=is_hopeless,
            wait=_delay,
            before_sleep=encode_anew,
            sleep=self._pause,
            reraise=True,
        )
        try:
            return retrying(lambda: self._request(jpeg, fields, question))
        except ServerFaultError as fault:
            raise self._ending(fault) if fault.kind == "spent" else fault from None

    def _pause(self, seconds: float) -> None:
        self._stopped.wait(seconds)

    def _request(self, jpeg: bytes | None, fields: dict[str, Any], question: Question | None) -> Reply:
        place, backend = self._places.get(), self._backend
        try:
            with self._journal.holding(f"{self._name}-{place}"):
                if self._stopped.is_set():
                    raise _StoppedError
                began = time.monotonic()
                prompt = (question and question.prompt) or backend.prompt_with("")
                reply = self._chat.send(jpeg, prompt, fields, backend.extras)
                backend.is_met = True
                if jpeg and prompt == backend.text:
                    self._refuse_blindness(reply)
                if jpeg:
                    self._well_at = max(self._well_at, began)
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
        if reply.status == blind.status == REFUSAL and reply.text and not reply.prompt_tokens:
            raise self._chat.unusable(f"the server refuses the --prompt, also without an image: {reply.text}")
        counts = reply.prompt_tokens, blind.prompt_tokens
        is_counted = bool(counts[0] and counts[1] and counts[0] > counts[1])
        if not is_counted and without_thoughts(reply.text).strip():  # silences are all alike
            raise self._chat.unusable(
                "the server drops the image: it answers the same without one, and counts no tokens for it"
            )


def _fault_of(state: RetryCallState) -> ServerFaultError:
    fault = state.outcome and state.outcome.exception()
    assert isinstance(fault, ServerFaultError)
    return fault


def _delay(state: RetryCallState) -> float:
    """It doubles, and is at least what the server asked for."""
    doubled = wait_exponential(FIRST_DELAY_SECONDS, _LONGEST_DELAY_SECONDS)(state) * random.uniform(0.75, 1)
    return min(max(doubled, _fault_of(state).wait or 0), _LONGEST_RETRY_AFTER_SECONDS)


def _encoded(question: Question) -> bytes:
    assert question.image is not None
    try:
        return new_jpeg(question.image)
    except OSError as error:  # a JPEG that was sent as it is has not been decoded before
        raise RejectedError(f"the image is damaged ({error})") from None
