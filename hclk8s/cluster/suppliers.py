"""What an operator or a Job may write, going by the object that instructs it. No I/O."""

import re
from collections.abc import Iterator

from hclk8s.hcl.trees import leaves, texts_in
from hclk8s.hcl.values import Value, unmark_deep
from hclk8s.mapping.objects import ApiObject, dig

#: Where operators' kinds name what they write, beside a `secretName`; and where that is something that they read.
_TARGETS = (("target", "name"), ("destination", "name"), ("writeConnectionSecretToRef", "name"))
_SOURCES = frozenset({"tls", "volumes"})
#: How the kinds end that only watch, route to, guard or scale a workload. They are commonly named after it.
_BYSTANDERS = (
    *("Monitor", "Probe", "Rule", "Route", "VirtualService", "Middleware"),
    *("NetworkPolicy", "AuthorizationPolicy", "Autoscaler", "ScaledObject"),
)
_NAME = re.compile(r"[\w.-]+")


def is_custom(group: str) -> bool:
    """Whether only an operator acts on the group's objects. Kubernetes' own groups have no dot, or are listed."""
    own = ("admissionregistration", "apiextensions", "certificates", "networking", "rbac.authorization", "storage")
    return "." in group and group.removesuffix(".k8s.io") not in (*own, "apiregistration", "node", "scheduling")


def may_supply(group: str, kind_name: str) -> bool:
    """Whether an object of the kind may have its operator write a Secret or a ConfigMap."""
    return is_custom(group) and not kind_name.endswith(_BYSTANDERS)


def target_values(custom_resource: Value) -> Iterator[Value]:
    """The values that name the Secrets and ConfigMaps which its operator writes. They may be unknown."""
    for path, leaf in leaves(unmark_deep(custom_resource)[0]):
        if path[-2:] in _TARGETS or (path[-1:] == ("secretName",) and _SOURCES.isdisjoint(path)):
            yield leaf


def names_in_commands(job: ApiObject) -> set[str]:
    """The words on the command lines of a Job or a Pod, among which are the names of what it writes."""
    containers = dig(job, "spec", "template", "spec", "containers") or dig(job, "spec", "containers")
    commands = [[dig(each, "command"), dig(each, "args")] for each in containers] if type(containers) is list else []
    return set(_NAME.findall(" ".join(texts_in(commands))))
