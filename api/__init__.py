"""capscope's jobs for Python, and what a user's own analyses and models are made of."""

from capscope.analyses.base import Analysis, CaptionItem, Context, ImageItem
from capscope.analyses.declaration import Column
from capscope.analyses.finding import Finding
from capscope.api.cleaning import curate, export
from capscope.api.jobs import RunFailedError, RunResult, import_run, run
from capscope.api.results import compare, connect
from capscope.api.scoring import Scorer, score
from capscope.base.errors import InputError, ScoringWarning
from capscope.base.options import option
from capscope.flows.exporting.outcome import ExportResult
from capscope.flows.scoring.results import ScoreResult
from capscope.formats.records import Box, Caption
from capscope.models.backends.base import Backend

__all__ = [
    "Analysis",
    "Backend",
    "Box",
    "Caption",
    "CaptionItem",
    "Column",
    "Context",
    "ExportResult",
    "Finding",
    "ImageItem",
    "InputError",
    "RunFailedError",
    "RunResult",
    "ScoreResult",
    "Scorer",
    "ScoringWarning",
    "compare",
    "connect",
    "curate",
    "export",
    "import_run",
    "option",
    "run",
    "score",
]
