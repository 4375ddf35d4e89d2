"""Where a model's replies are kept."""

from typing import TYPE_CHECKING

from capscope.base.storage import cache_folder
from capscope.models.answering.journal import Journal
from capscope.tasks.plan import Plan
from capscope.warehouse.layout import REPLIES

if TYPE_CHECKING:
    from capscope.models.backends.prompted import Prompted


def journal_of(plan: Plan, key: str = REPLIES) -> Journal:
    if key not in plan.bases:
        return Journal()
    return Journal(plan.warehouse.replies_folder(plan.bases[key]), plan.warehouse.root / "locks")


def journal_without_run(model: "Prompted | None") -> Journal:
    """In the cache. Where nothing names a server's weights, its replies are not kept."""
    if not (model and model.shares_answers):
        return Journal()
    return Journal(cache_folder(REPLIES) / str(model.journal_key()), cache_folder("locks"))
