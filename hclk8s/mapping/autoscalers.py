"""Horizontal pod autoscalers, which are one object under two API versions."""

from collections.abc import Set

from hclk8s.base.structs import replace
from hclk8s.config.decode import ArgumentError, Arguments
from hclk8s.hcl.values import Value, ValuePath, unmark
from hclk8s.mapping.desired import Desired
from hclk8s.mapping.objects import ApiObject, ApiPath, dig
from hclk8s.mapping.provider_types import Waiting
from hclk8s.mapping.typed import TypedResource

_CPU_TARGET = "target_cpu_utilization_percentage"
_METRICS = ("spec", "metrics")
_DROPPED_TARGET = f"The provider dropped {_CPU_TARGET}, so this autoscaler does not aim for it."


class Autoscaler(TypedResource):
    """`autoscaling/v2` has no field for the CPU target, so there it is sent as one more metric."""

    def encode(self, arguments: Arguments) -> Desired:
        spec = _spec(arguments)
        target = spec.get(_CPU_TARGET)
        metrics = spec.get("metric", [])
        derives = (
            self.kind.version != "v1"
            and unmark(target)[0]
            and isinstance(metrics, list)
            and not any(map(_is_cpu, metrics))
        )
        if derives:
            resource = {"name": "cpu", "target": [{"type": "Utilization", "average_utilization": target}]}
            arguments = {
                **arguments,
                "spec": [{**spec, "metric": [*metrics, {"type": "Resource", "resource": [resource]}]}],
            }
        desired = super().encode(arguments)
        _check_range(desired.object)
        return replace(desired, derived=((*_METRICS, len(metrics)),)) if derives else desired

    def provider_faults(self, desired: Desired, live: ApiObject) -> list[tuple[ApiPath, str]]:
        live_metrics = dig(live, *_METRICS) or []
        dropped = any(dig(desired.object, *path) not in live_metrics for path in desired.derived)
        return [(_METRICS, _DROPPED_TARGET)] if dropped else []


class UnversionedAutoscaler(Autoscaler):
    """Version 1, unless the block has a `metric` or a `behavior`."""

    def __init__(self, v1: Autoscaler, v2: Autoscaler) -> None:
        # Only version 2 can check the arguments of every block.
        super().__init__(v1.name, v1.kind, v2.root, Waiting(), in_provider=True)
        self._v1 = v1
        self._v2 = v2

    def _for_arguments(self, arguments: Arguments) -> Autoscaler:
        spec = _spec(arguments)
        needs_v2 = spec.get("metric") or spec.get("behavior") or arguments.get("api_version") == self._v2.api_version
        return self._v2 if needs_v2 else self._v1

    def _for_object(self, api_object: ApiObject) -> Autoscaler:
        return self._v2 if api_object.get("apiVersion") == self._v2.api_version else self._v1

    def encode(self, arguments: Arguments) -> Desired:
        return self._for_arguments(arguments).encode(arguments)

    def attributes(
        self, arguments: Arguments, live: ApiObject | None, *, changing: bool = False, only: Set[str] | None = None
    ) -> dict[str, Value]:
        version = self._for_arguments(arguments) if arguments or not live else self._for_object(live)
        return version.attributes(arguments, live, changing=changing, only=only)

    def display(self, api_object: ApiObject) -> dict[str, Value]:
        return self._for_object(api_object).display(api_object)

    def api_paths(self, path: ValuePath, api_object: ApiObject) -> list[ApiPath]:
        return self._for_object(api_object).api_paths(path, api_object)

    def argument_path(self, path: ApiPath, api_object: ApiObject) -> ValuePath:
        return self._for_object(api_object).argument_path(path, api_object)

    def inheritable(self, desired: Desired, live: ApiObject) -> list[ApiPath]:
        return self._for_object(desired.object).inheritable(desired, live)

    def align_sets(self, api_object: ApiObject, live: ApiObject) -> ApiObject:
        return self._for_object(api_object).align_sets(api_object, live)

    def arguments_for(
        self, api_object: ApiObject, provider_only: bool, *, explicit: bool = False
    ) -> tuple[Arguments, list[ApiPath]]:
        return self._for_object(api_object).arguments_for(api_object, provider_only, explicit=explicit)


def _spec(arguments: Arguments) -> Arguments:
    spec: Arguments = dig(unmark(arguments.get("spec"))[0], 0) or {}
    return spec


def _is_cpu(metric: Arguments) -> bool:
    return bool(unmark(dig(metric, "resource", 0, "name"))[0] == "cpu")


def _check_range(api_object: ApiObject) -> None:
    least, most = dig(api_object, "spec", "minReplicas"), dig(api_object, "spec", "maxReplicas")
    if isinstance(least, int) and isinstance(most, int) and most < least:
        detail = '"max_replicas" must be at least "min_replicas", which is 1 unless it is set.'
        raise ArgumentError((("spec", 0, "max_replicas"), "The maximum is below the minimum", detail))
