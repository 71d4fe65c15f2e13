"""Definitions that accept anything, for the kinds that a folder uses and leaves to the cluster."""

import re
from collections.abc import Collection

from hclk8s.mapping.catalog import bundled_catalog
from hclk8s.mapping.objects import ApiObject, Kind, dig
from hclk8s.providers.stand_ins.marks import marked
from hclk8s.providers.stand_ins.typos import near_name

#: Names of kinds that are cluster-wide by custom, or in much-used operators.
_CLUSTER_WIDE = re.compile(r"Cluster[A-Z]\w*|\w+Class|NodePool|Provisioner|AWSNodeTemplate|ConstraintTemplate")
_OWN_GROUPS = re.compile(r"(.*\.)?(k8s|kubernetes)\.io")
_PLURAL_ENDINGS = ((r"(?<=[^aeiou])y$", "ies"), (r"(?<=ss|us|ch|sh)$|(?<=[xz])$", "es"), (r"(?<!s)$", "s"))


def guessed_kind(api_version: str, name: str, *, may_be_namespaced: bool) -> Kind:
    group, _, version = api_version.rpartition("/")
    singular = name.lower()
    plurals = (re.sub(ending, plural, singular) for ending, plural in _PLURAL_ENDINGS)
    plural = next((each for each in plurals if each != singular), singular)
    return Kind(group, version, name, plural, may_be_namespaced and not _CLUSTER_WIDE.fullmatch(name))


def definition_of(kind: Kind, earlier: ApiObject | None = None) -> ApiObject:
    """A stand-in that serves the kind. If there is an `earlier` one, for other versions, it is that with one more."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": kind.version, "served": True, "storage": earlier is None, "schema": schema}
    if earlier:
        others = [each for each in earlier["spec"]["versions"] if each["name"] != kind.version]
        is_new = len(others) == len(earlier["spec"]["versions"])
        return earlier | {"spec": earlier["spec"] | {"versions": [*others, version]}} if is_new else earlier
    approval = {"api-approved.kubernetes.io": "unapproved, a stand-in"} if _OWN_GROUPS.fullmatch(kind.group) else {}
    return marked(
        {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{kind.plural}.{kind.group}", "annotations": approval},
            "spec": {
                "group": kind.group,
                "names": {"kind": kind.name, "plural": kind.plural},
                "scope": "Namespaced" if kind.namespaced else "Cluster",
                "versions": [version],
            },
        }
    )


def defines(definition: ApiObject, group: str, name: str) -> bool:
    return (dig(definition, "spec", "group"), dig(definition, "spec", "names", "kind")) == (group, name)


def objection_to_kind(kind: Kind, defined: Collection[Kind]) -> str | None:
    """Why a kind that the sandbox lacks is a mistake, and not one that another cluster may have."""
    built_in = bundled_catalog().kinds()
    known = [*built_in, *defined]
    is_reserved = "." not in kind.group or any(each.group == kind.group for each in built_in)
    namesakes = [each for each in known if each.name == kind.name]
    meant = [each for each in namesakes if each.group == kind.group] or [
        each
        for each in namesakes
        if is_reserved or _is_near_group(kind, each) or _are_both_kubernetes_own(kind, each, built_in)
    ]
    if meant:
        return f"Did you mean {' or '.join(sorted({each.api_version for each in meant}))}?"
    if near := near_name(kind.name, (each.name for each in known if each.group == kind.group)):
        return f'Did you mean "{near}"?'
    return "Only Kubernetes itself has kinds in that group." if is_reserved else None


def _is_near_group(kind: Kind, other: Kind) -> bool:
    """Compared as one word, since a group's parts are short: `k8.io` is a slip for `k8s.io`."""
    ours, theirs = (each.group.replace(".", "") for each in (kind, other))
    return ours == theirs or bool(near_name(ours, [theirs]))


def _are_both_kubernetes_own(kind: Kind, other: Kind, built_in: Collection[Kind]) -> bool:
    """As `rbac.k8s.io` and `rbac.authorization.k8s.io` seem to be."""
    is_alike = kind.group.partition(".")[0] == other.group.partition(".")[0]
    return other in built_in and is_alike and bool(_OWN_GROUPS.fullmatch(kind.group))
