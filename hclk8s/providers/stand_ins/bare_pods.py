"""The server checks a bare pod's account and classes in the plan's dry run already, so those are made up at plan."""

from collections.abc import Iterable, Sequence

from hclk8s.engine.model.changes import CREATING, Change
from hclk8s.engine.run.context import RunContext
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.values import is_known
from hclk8s.providers.kubernetes.plan.context import Planned
from hclk8s.providers.stand_ins.installs import note_releases
from hclk8s.providers.stand_ins.outlook import outlook_of
from hclk8s.providers.stand_ins.supplies import Supplies

_ADMISSION = ("serviceAccountName", "priorityClassName", "runtimeClassName")


async def admit_bare_pods(run: RunContext, objects: Iterable[Planned], changes: Sequence[Change]) -> None:
    assert run.pretences is not None
    new = (each for each in objects if each.change.action in CREATING and not each.declaration.is_patch)
    pods = [each for each in new if each.change.identity and each.change.identity[:2] == ("", "Pod")]
    if pods:
        outlook_of(run).note_objects(changes)
        note_releases(run, changes)
    for change, declaration, reader in pods:
        pod = declaration.desired.object
        spec = pod["spec"] if isinstance(pod.get("spec"), dict) else {}
        named = {field: spec[field] for field in _ADMISSION if field in spec and is_known(spec[field])}
        metadata = {key: pod["metadata"].get(key, "") for key in ("namespace", "name")}
        body = pod | {"metadata": metadata, "spec": named}
        try:
            await run.workers.run(
                Supplies(await reader.cluster(), change, outlook_of(run), run.pretences, [body]).supply
            )
        except DiagnosticError as mistake:
            raise mistake.at(declaration.node.resource.span, str(change.address)) from None
