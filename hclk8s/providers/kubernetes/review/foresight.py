"""Where blocks and releases pool their objects, so that one review sees the whole cluster as the plan will leave it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol
from weakref import WeakKeyDictionary

from hclk8s.engine.model.changes import Action, Change
from hclk8s.engine.model.options import Mode
from hclk8s.engine.provider import Findings, PlanDraft
from hclk8s.engine.run.context import RunContext

if TYPE_CHECKING:
    from hclk8s.providers.kubernetes.review.pods.planned import PlannedObject


class ObjectSource(Protocol):
    async def planned_objects(self, changes: Sequence[Change]) -> list[PlannedObject]:
        """The objects that those of the changes which are its own describe, write or delete."""


#: Each walk's sources, and whether each has finished its own review.
_SOURCES: WeakKeyDictionary[RunContext, WeakKeyDictionary[ObjectSource, bool]] = WeakKeyDictionary()


def take_part(run: RunContext, source: ObjectSource) -> None:
    _SOURCES.setdefault(run, WeakKeyDictionary())[source] = False


async def pod_findings(run: RunContext, source: ObjectSource, draft: PlanDraft) -> Findings:
    """The pods that will not start. The last source to ask gets the answer, and the others nothing."""
    sources = _SOURCES[run]
    sources[source] = True
    is_idle = all(each.action in (Action.NONE, Action.WAIT, Action.READ, Action.FORGET) for each in draft.changes)
    if is_idle or run.options.mode is Mode.REFRESH_ONLY or not all(sources.values()):
        return Findings()
    from hclk8s.providers.kubernetes.review.pods.judging import judged

    objects = [each for one in list(sources) for each in await one.planned_objects(draft.changes)]
    return await judged(objects, draft.changes, run)
