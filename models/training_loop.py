"""The loop that trains every model: seeded, resumable, and keeping the weights that validate best."""

import math
import pickle
import random
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import torch
from filelock import FileLock, Timeout
from torch import Tensor, nn

from capscope.formats.errors import InputError
from capscope.formats.storage import cache_folder, hash_value, replacing
from capscope.models.weights import own_weights

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, how much of it is done, and its total."""

_SECONDS_BETWEEN_SAVES = 30
_MAX_SHARE_SPENT_SAVING = 0.05
_POINTS_PER_EPOCH = 20
_WARM_UP_SHARE = 0.03


class Objective(Protocol):
    """What a model learns from. Its randomness must come from torch's own generator."""

    example_count: int

    def losses(self, examples: Sequence[int]) -> dict[str, Tensor]:
        """A batch's named, weighted losses. Their sum is minimised."""

    def validate(self) -> dict[str, float]:
        """Named measures, if there are validation data. The highest first measure picks the best epoch."""


@dataclass(frozen=True)
class Schedule:
    """`annealed` warms the learning rate up and then lowers it along a cosine; otherwise it is constant."""

    epochs: int
    seed: int
    batch_size: int = 1
    shuffled: bool = True
    annealed: bool = True
    max_gradient_norm: float | None = None


@dataclass
class History:
    """Mean losses over stretches of training and each epoch's measures, both by the epoch that they end."""

    losses: dict[float, dict[str, float]] = field(default_factory=dict)
    validation: dict[float, dict[str, float]] = field(default_factory=dict)
    best_epoch: int = 0

    def figures(self) -> dict[str, float]:
        """The epoch that was kept, with its measures, and the loss at the end."""
        measures = {f"validation_{name}": value for name, value in self.validation[self.best_epoch].items()}
        return {
            "best_epoch": self.best_epoch,
            "final_loss": sum(self.losses[max(self.losses)].values()),
        } | measures


@contextmanager
def training_state(out: Path) -> Iterator[Path]:
    """Claim the checkpoint's path before any work, and yield a file for progress, removed on success."""
    if out.is_dir():
        raise InputError(
            f"{out} is a folder: name the checkpoint's file, such as {out / 'model.safetensors'}"
        )
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out.parent).close()
    except OSError as error:
        raise InputError(f"cannot write {out}: {error.strerror}") from None
    try:
        claim = FileLock(cache_folder("training") / f"{hash_value(str(out.resolve()))}.lock").acquire(
            timeout=0
        )
    except Timeout:
        raise InputError(f"another training run is writing {out}") from None
    with claim:
        state_path = out.with_name(f"{out.name}.resume")
        yield state_path
        state_path.unlink(missing_ok=True)


class TrainingLoop:
    """Trains `network` in place. Its part called `encoder`, if any, is never put in training mode.

    Args:
        state_path: Where progress is saved. Training goes on from there if `fingerprint` is the same.
        fingerprint: Stands for the data and options.
    """

    def __init__(
        self,
        network: nn.Module,
        optimizer: torch.optim.Optimizer,
        schedule: Schedule,
        state_path: Path,
        fingerprint: str,
    ) -> None:
        self._network, self._optimizer, self._schedule = network, optimizer, schedule
        self._state_path, self._fingerprint = state_path, fingerprint
        self._encoder: nn.Module = getattr(network, "encoder", nn.Module())
        self._tunes_encoder = any(parameter.requires_grad for parameter in self._encoder.parameters())
        self._rates = [group["lr"] for group in optimizer.param_groups]
        self._step = 0
        self._history = History()
        self._recent: list[dict[str, float]] = []
        self._best: dict[str, Tensor] = {}
        self._next_save = time.monotonic() + _SECONDS_BETWEEN_SAVES

    def run(self, objective: Objective, progress: Progress) -> History:
        """Train to the last epoch, and leave the best epoch's weights in the network."""
        self._resume()
        per_epoch = math.ceil(objective.example_count / self._schedule.batch_size)
        total = per_epoch * self._schedule.epochs
        progress("training", self._step, total)
        for epoch in range(self._step // per_epoch, self._schedule.epochs):
            self._network.train()
            self._encoder.eval()  # a few images a step would wreck its batch statistics
            for batch in self._batches(objective.example_count, epoch)[self._step % per_epoch :]:
                self._learn(objective, batch, total)
                ends_epoch = self._step % per_epoch == 0
                if ends_epoch or len(self._recent) >= per_epoch / _POINTS_PER_EPOCH:
                    self._record_losses(self._step / per_epoch)
                if ends_epoch:
                    self._validate(objective, epoch + 1)
                if ends_epoch or time.monotonic() >= self._next_save:
                    self._save()
                progress("training", self._step, total)
        self._network.load_state_dict(self._best, strict=False)
        self._network.eval()
        return self._history

    def _batches(self, count: int, epoch: int) -> list[list[int]]:
        order, size = list(range(count)), self._schedule.batch_size
        if self._schedule.shuffled:
            random.Random(f"{self._schedule.seed} epoch {epoch}").shuffle(order)
        return [order[start : start + size] for start in range(0, count, size)]

    def _learn(self, objective: Objective, batch: list[int], total: int) -> None:
        # Seeding each step by its number is what lets a resumed run reach the same weights.
        torch.manual_seed(random.Random(f"{self._schedule.seed} step {self._step}").getrandbits(63))
        if self._schedule.annealed:
            warmth = min(1, (self._step + 1) / (_WARM_UP_SHARE * total))
            factor = warmth * (1 + math.cos(math.pi * self._step / total)) / 2
            for group, rate in zip(self._optimizer.param_groups, self._rates, strict=True):
                group["lr"] = rate * factor
        losses = objective.losses(batch)
        total_loss = torch.stack(list(losses.values())).sum()
        if not total_loss.isfinite():
            raise InputError(f"training diverged at step {self._step + 1:,}: lower the learning rate")
        self._optimizer.zero_grad()
        total_loss.backward()
        if self._schedule.max_gradient_norm is not None:
            nn.utils.clip_grad_norm_(self._network.parameters(), self._schedule.max_gradient_norm)
        self._optimizer.step()
        self._step += 1
        self._recent.append({name: loss.item() for name, loss in losses.items()})

    def _record_losses(self, epoch: float) -> None:
        steps, self._recent = self._recent, []
        self._history.losses[epoch] = {name: sum(s[name] for s in steps) / len(steps) for name in steps[0]}

    def _validate(self, objective: Objective, epoch: int) -> None:
        self._network.eval()
        history = self._history
        measures = history.validation[epoch] = objective.validate()
        deciding = next(iter(measures), None)
        best = history.validation.get(history.best_epoch)
        if deciding is None or best is None or measures[deciding] >= best[deciding]:
            history.best_epoch = epoch
            self._best = {name: weight.to("cpu", copy=True) for name, weight in self._weights().items()}

    def _weights(self) -> dict[str, Tensor]:
        return own_weights(self._network, with_encoder=self._tunes_encoder)

    def _save(self) -> None:
        started = time.monotonic()
        state = {
            "fingerprint": self._fingerprint,
            "weights": self._weights(),
            "optimizer": self._optimizer.state_dict(),
            "progress": (self._step, vars(self._history), self._recent, self._best),
        }
        with replacing(self._state_path) as temporary:
            torch.save(state, temporary)
        now = time.monotonic()
        self._next_save = now + max(_SECONDS_BETWEEN_SAVES, (now - started) / _MAX_SHARE_SPENT_SAVING)

    def _resume(self) -> None:
        state: dict[str, Any] = {}
        with suppress(OSError, EOFError, RuntimeError, pickle.UnpicklingError):  # none, or damaged
            state = torch.load(self._state_path, map_location="cpu", weights_only=True)
        if state.get("fingerprint") == self._fingerprint:
            self._network.load_state_dict(state["weights"], strict=False)
            self._optimizer.load_state_dict(state["optimizer"])
            self._step, history, self._recent, self._best = state["progress"]
            self._history = History(**history)
