"""What may supply an object that no block describes: an operator, a hook, a Job, or a step outside the cluster."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from hclk8s.cluster.suppliers import may_supply, names_in_commands, target_values
from hclk8s.config.model import Configuration
from hclk8s.engine.model.changes import CREATING, Action, Change
from hclk8s.hcl.trees import texts_in
from hclk8s.hcl.values import is_known
from hclk8s.mapping.objects import ApiObject, Identity, dig, group_of
from hclk8s.providers.kubernetes.review.pods.future import Future
from hclk8s.providers.kubernetes.review.pods.planned import PlannedObject
from hclk8s.providers.kubernetes.review.pods.workloads import has_ended, is_workload

#: The first words of the types of resources that reach no cluster, or whose objects the plan has in full.
_TRANSPARENT = ("kubernetes", "kubectl", "helm", "terraform", "null", "random", "tls", "time", "local", "cloudinit")
#: Annotations by which an operator is asked to fill an object, or to copy it to other namespaces.
_REPLICATORS = ("reflector.", "replicator.", "kubed.")


class Supply:
    def __init__(self, future: Future, changes: Sequence[Change], configuration: Configuration) -> None:
        self._future, self._changes, self._configuration = future, changes, configuration

    @cached_property
    def _objects(self) -> list[tuple[PlannedObject, ApiObject, object]]:
        """Only those that could supply anything, since each missing name is looked for in all of them."""
        return [
            (each, it, dig(it, "metadata", "namespace"))
            for each in self._future.objects
            if (it := each.after) and (each.hook_event or _instructs_operator(it) or _is_task(it) or _annotations(it))
        ]

    def _around(self, wanted: Identity) -> Iterator[tuple[PlannedObject, ApiObject]]:
        for planned, api_object, home in self._objects:
            if not (wanted.namespace and home and isinstance(home, str)) or home == wanted.namespace:
                yield planned, api_object

    def is_promised(self, wanted: Identity, asker: PlannedObject | None) -> bool:
        """Whether something in the configuration names it as what will be written. `asker` cannot start without it."""
        if wanted.kind in ("Secret", "ConfigMap") and any(_is_copied(each, wanted) for _, each, _ in self._objects):
            return True
        for planned, each in self._around(wanted):
            if planned.hook_event and each["kind"] == "Role" and wanted.name in texts_in(each.get("rules")):
                return True
            if _instructs_operator(each):
                targets = [dig(each, "metadata", "name"), *target_values(each)]
                is_named = wanted.name in targets or not is_known([targets, _loose(each)])
                if is_named and wanted.kind in ("Secret", "ConfigMap"):
                    return True
            will_run = (
                _is_task(each) and planned is not asker and (planned.is_written or not has_ended(planned.before or {}))
            )
            if will_run and wanted.name in names_in_commands(each):
                return True
            if wanted.kind == "Secret" and wanted.name in _certificates_of(each):
                return True
        return False

    def possible_supplier(self, wanted: Identity, user: Change | None) -> str:
        """What may write it without saying so, if anything may."""
        for planned, each in self._around(wanted):
            name = dig(each, "metadata", "name")
            if _instructs_operator(each) and (f"-{name}-" in f"-{wanted.name}-" or wanted.name in texts_in(each)):
                return f"the operator of {each['kind']} {name}"
            is_ahead = user and (planned.change.address == user.address or _follows(user, planned.change))
            if is_ahead and planned.hook_event and _is_task(each) and _has_account(each):
                return f"the hook {name}"
        earlier = (each for each in self._changes if user and _follows(user, each) and self._is_opaque(each))
        return next((str(each.address) for each in earlier), "")

    def _is_opaque(self, change: Change) -> bool:
        if change.action not in (*CREATING, Action.UPDATE):
            return False
        block = self._configuration.block(change.address.resource)
        return bool(block and block.provisioners) or change.address.type.partition("_")[0] not in _TRANSPARENT


def _follows(user: Change, earlier: Change) -> bool:
    return str(earlier.address.resource) in user.schedule.dependencies


def _instructs_operator(api_object: ApiObject) -> bool:
    version = api_object.get("apiVersion")
    return isinstance(version, str) and may_supply(group_of(version), str(api_object.get("kind")))


def _loose(custom_resource: ApiObject) -> object:
    """The parts of it that would hide a target's name if they were unknown as a whole."""
    parts = (custom_resource.get("spec"), dig(custom_resource, "spec", "target"))
    return [each for each in parts if not isinstance(each, dict)]


def _is_task(api_object: ApiObject) -> bool:
    return is_workload(api_object) and api_object["kind"] in ("Job", "Pod")


def _has_account(task: ApiObject) -> bool:
    """With the default account, a pod may write nothing."""
    spec = dig(task, "spec", "template", "spec") or task.get("spec")
    return any(dig(spec, each) is not None for each in ("serviceAccountName", "serviceAccount"))


def _annotations(api_object: ApiObject) -> ApiObject:
    return found if isinstance(found := dig(api_object, "metadata", "annotations"), dict) else {}


def _is_copied(api_object: ApiObject, wanted: Identity) -> bool:
    is_namesake = (api_object.get("kind"), dig(api_object, "metadata", "name")) == (wanted.kind, wanted.name)
    return is_namesake and any(key.startswith(_REPLICATORS) for key in _annotations(api_object))


def _certificates_of(api_object: ApiObject) -> Iterator[str]:
    """The Secrets that an annotation asks cert-manager or OpenShift to issue."""
    for key, value in _annotations(api_object).items():
        if key.endswith("/serving-cert-secret-name"):
            yield from texts_in(value)
        elif key.startswith("cert-manager.io/") or key == "kubernetes.io/tls-acme":
            yield from texts_in([dig(api_object, "spec", each) for each in ("tls", "listeners")])
