"""The review of a plan's releases, once all of them have been previewed."""

from hclk8s.engine.provider import Findings, PlanDraft, Reviewer
from hclk8s.hcl.diagnostics import warning
from hclk8s.providers.helm.access import Releases
from hclk8s.providers.helm.changes import ReleaseChange

_KEEPING = 'Helm deletes it with all that it holds, unless it has the annotation "helm.sh/resource-policy: keep".'


class ReleaseReviewer(Reviewer):
    def __init__(self, releases: Releases) -> None:
        self._run, self._clusters = releases.run, releases.clusters

    async def finish(self, draft: PlanDraft) -> Findings:
        self._run.state.clusters |= self._clusters.fingerprints
        self._clusters.release_awaited(self._run)
        return Findings(
            warnings=[
                warning(f"Deleting {each.identity} deletes its data", _KEEPING, None, str(change.address))
                for change in draft.changes
                if isinstance(change, ReleaseChange)
                for each in change.objects
                if each.holds_data
            ]
        )
