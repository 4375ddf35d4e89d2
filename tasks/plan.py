"""What a worker is told about a run and about its shard of it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from capscope.warehouse.layout import Warehouse

Row = dict[str, Any]
Advance = Callable[[int], None]


@dataclass(frozen=True)
class Model:
    path: Path
    model_hash: str
    settings: dict[str, Any]
    device: str | None
    on_reference_boxes: bool = False


@dataclass(frozen=True)
class Plan:
    """`bases` has a key for each kind of work that the run does. An import has no model."""

    warehouse: Warehouse
    run: str
    bases: dict[str, str]
    model: Model | None = None
    paraphrases: Path | None = None
    cider_corpus: Path | None = None
    selector: Path | None = None


@dataclass(frozen=True)
class Shard:
    """Its rows travel in a file, not through Prefect, which would inspect every value."""

    name: str
    work: str
    rows_file: Path
    size: int
