"""The warnings that name the data which a plan lets Helm delete."""

from collections.abc import Mapping

from hclk8s.engine.gate.facts import Unchecked
from hclk8s.engine.model.changes import DELETING, WRITING
from hclk8s.hcl.diagnostics import Diagnostic, warning
from hclk8s.hcl.values import is_known
from hclk8s.mapping.objects import ApiObject, Identity
from hclk8s.providers.helm.access import Releases
from hclk8s.providers.helm.changes import ReleaseChange
from hclk8s.providers.helm.losses.doomed import data_in, sweep_of, to_prune, to_uninstall
from hclk8s.providers.kubernetes.blocks.kinds import DEFINITION, NAMESPACE, STATEFUL_SET, kind_of

_GOES_ALONG = {
    NAMESPACE: "Everything in it goes with it.",
    DEFINITION: "Every object of its kind goes with it.",
    STATEFUL_SET: "Its retention policy deletes the claims of its pods with it.",
}
_STORAGE = "Its storage is deleted too, unless the volume's reclaim policy is Retain."
#: An uninstall looks for the annotation in Helm's record, and an upgrade on the live object.
_UNINSTALL = (
    'An uninstall keeps it only if the chart gives it the annotation "helm.sh/resource-policy: keep". '
    "Adding that to the live object is not enough."
)
_UPGRADE = 'An upgrade keeps it only if the live object has the annotation "helm.sh/resource-policy: keep".'


async def data_warnings(releases: Releases, change: ReleaseChange) -> list[Diagnostic]:
    async def about(provider: str, doomed: Mapping[Identity, ApiObject] | Unchecked, advice: str) -> list[Diagnostic]:
        if isinstance(doomed, Unchecked) or not doomed:
            return []
        return [
            warning(
                f"Deleting {name} deletes its data",
                f"{_GOES_ALONG.get(kind_of(name), _STORAGE)} {advice}",
                None,
                str(change.address),
            )
            for name in await data_in(await sweep_of(releases, provider, doomed))
        ]

    warnings = []
    if change.action in DELETING and change.record:
        warnings += await about(change.record.provider, await to_uninstall(releases, change.record), _UNINSTALL)
    # Unless the flag permits it, the gate has spoken of what a provisional upgrade would delete.
    if change.action in WRITING and (is_known(change.arguments) or releases.run.options.allow_data_loss):
        warnings += await about(change.provider, await to_prune(releases, change), _UPGRADE)
    return warnings
