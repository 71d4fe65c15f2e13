"""Which objects the folder's other workspaces hold, so that one workspace does not delete another's."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Self

from msgspec import Struct

from hclk8s.config.model import Configuration
from hclk8s.engine.gate.facts import Unchecked
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.providers.helm.losses.marks import own_mark
from hclk8s.state.places.choosing import open_backend
from hclk8s.state.places.settings import Access
from hclk8s.state.records import ObjectRecord, ReleaseName

#: Names, with commas, the workspaces that are known to share no object with this one. They are then not read.
UNRELATED_WORKSPACES = "HCLK8S_UNRELATED_WORKSPACES"


class OtherWorkspaces(Struct, frozen=True):
    #: By an object's UID or a release's mark, the workspaces that hold it.
    holders: Mapping[str, Sequence[str]]
    #: By name, why a workspace's state could not be read.
    unreadable: Mapping[str, str]

    @classmethod
    def read(cls, configuration: Configuration, workspace: str, access: Access) -> Self:
        unrelated = {each.strip() for each in access["environ"].get(UNRELATED_WORKSPACES, "").split(",")}
        holders: dict[str, list[str]] = defaultdict(list)
        unreadable = {}
        with closing(open_backend(configuration, access)) as backend:
            others = [name for name in backend.workspaces() if name != workspace and name not in unrelated]
            lineage = backend.store(workspace).peek().lineage if others else ""
            for name in others:
                try:
                    state = backend.store(name).peek()
                except DiagnosticError as failure:
                    unreadable[name] = failure.diagnostics[0].summary
                    continue
                if state.lineage == lineage:
                    continue  # It is a copy of this workspace's state.
                for record in state.records.values():
                    if isinstance(record, ObjectRecord) and record.uid and not record.is_patch:
                        holders[record.uid].append(name)
                    elif isinstance(record.object_key, ReleaseName):
                        holders[own_mark(record, state.clusters.get(record.provider))].append(name)
        return cls(dict(holders), unreadable)

    def holding(self, uid: str) -> tuple[str, ...] | Unchecked:
        if uid in self.holders or not self.unreadable:
            return tuple(self.holders.get(uid, ()))
        reasons = ", ".join(f"{name} ({why})" for name, why in self.unreadable.items())
        return Unchecked(
            f"the state of workspace {reasons} cannot be read. "
            f"If it shares no object with this one, say so with {UNRELATED_WORKSPACES}={','.join(self.unreadable)}"
        )
