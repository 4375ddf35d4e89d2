"""The loop that trains every model: seeded, resumable, and keeping the weights that validate best."""

import math
import pickle
import random
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from capscope.base.errors import InputError
from capscope.base.storage import replacing
from capscope.models.progress import Progress
from capscope.models.training.learner import Learner
from capscope.models.weights import own_weights

_SECONDS_BETWEEN_SAVES = 30
_MAX_SHARE_SPENT_SAVING = 0.05
_POINTS_PER_EPOCH = 20
_WARM_UP_SHARE = 0.03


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


class TrainingLoop:
    """Trains a learner's network in place. Its part called `encoder`, if any, is never put in training mode.

    Args:
        state_path: Where progress is saved. Training goes on from there if `fingerprint` is the same.
        fingerprint: Stands for the data and options.
    """

    def __init__(self, learner: Learner, state_path: Path, fingerprint: str) -> None:
        self._learner, self._network, self._schedule = learner, learner.network, learner.schedule
        self._optimizer = learner.optimizer()
        self._state_path, self._fingerprint = state_path, fingerprint
        self._encoder: nn.Module = getattr(self._network, "encoder", nn.Module())
        self._tunes_encoder = any(parameter.requires_grad for parameter in self._encoder.parameters())
        self._rates = [group["lr"] for group in self._optimizer.param_groups]
        self._step = 0
        self._history = History()
        self._recent: list[dict[str, float]] = []
        self._best: dict[str, Tensor] = {}
        self._next_save = time.monotonic() + _SECONDS_BETWEEN_SAVES

    def run(self, progress: Progress) -> History:
        """Train to the last epoch, and leave the best epoch's weights in the network."""
        self._resume()
        per_epoch = math.ceil(self._learner.example_count / self._schedule.batch_size)
        total = per_epoch * self._schedule.epochs
        progress("training", self._step, total)
        for epoch in range(self._step // per_epoch, self._schedule.epochs):
            self._network.train()
            self._encoder.eval()  # a few images a step would wreck its batch statistics
            for batch in self._batches(epoch)[self._step % per_epoch :]:
                self._learn(batch, total)
                ends_epoch = self._step % per_epoch == 0
                if ends_epoch or len(self._recent) >= per_epoch / _POINTS_PER_EPOCH:
                    self._record_losses(self._step / per_epoch)
                if ends_epoch:
                    self._validate(epoch + 1)
                if ends_epoch or time.monotonic() >= self._next_save:
                    self._save()
                progress("training", self._step, total)
        self._network.load_state_dict(self._best, strict=False)
        self._network.eval()
        return self._history

    def _batches(self, epoch: int) -> list[list[int]]:
        order, size = list(range(self._learner.example_count)), self._schedule.batch_size
        if self._schedule.shuffled:
            random.Random(f"{self._schedule.seed} epoch {epoch}").shuffle(order)
        return [order[start : start + size] for start in range(0, len(order), size)]

    def _learn(self, batch: list[int], total: int) -> None:
        # Seeding each step by its number is what lets a resumed run reach the same weights.
        torch.manual_seed(random.Random(f"{self._schedule.seed} step {self._step}").getrandbits(63))
        if self._schedule.annealed:
            warmth = min(1, (self._step + 1) / (_WARM_UP_SHARE * total))
            factor = warmth * (1 + math.cos(math.pi * self._step / total)) / 2
            for group, rate in zip(self._optimizer.param_groups, self._rates, strict=True):
                group["lr"] = rate * factor
        losses = self._learner.losses(batch)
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

    def _validate(self, epoch: int) -> None:
        self._network.eval()
        history = self._history
        measures = history.validation[epoch] = self._learner.validate()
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
