"""The rights that a Role or a ClusterRole gains."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from hclk8s.hcl.trees import leaves
from hclk8s.hcl.values import Value
from hclk8s.hcl.writer import write_scalar
from hclk8s.mapping.objects import dig

ROLES = frozenset(("rbac.authorization.k8s.io", kind) for kind in ("Role", "ClusterRole"))
BINDINGS = frozenset((group, f"{kind}Binding") for group, kind in ROLES)


class Right(NamedTuple):
    verbs: tuple[str, ...]
    #: Each is a URL's path, or is spelt as for kubectl: `deployments.apps`, with any one object's name after it.
    resources: tuple[str, ...]


class _Grant(NamedTuple):
    verb: str
    #: It is None for a URL, whose path is then the `resource`.
    group: str | None
    resource: str
    name: str = ""

    def covers(self, other: "_Grant") -> bool:
        if self.verb not in ("*", other.verb) or (self.group is None) != (other.group is None):
            return False
        if self.group is None:
            is_prefix = self.resource.endswith("*") and other.resource.startswith(self.resource[:-1])
            return is_prefix or self.resource == other.resource
        resources = "*", other.resource, "*/" + other.resource.partition("/")[2]
        return self.group in ("*", other.group) and self.resource in resources and self.name in ("", other.name)

    @property
    def target(self) -> str:
        resource, slash, subresource = self.resource.partition("/")
        kind = f"{resource}.{self.group}{slash}{subresource}" if self.group else self.resource
        return f'{kind} "{self.name}"' if self.name else kind


def rights_gained(before: Value, after: Value) -> list[Right]:
    """What the earlier rules did not allow, however they were arranged. Resources with the same verbs are one right."""
    earlier = set(_grants(before))
    verbs: dict[str, set[str]] = {}
    for grant in _grants(after):
        if grant not in earlier and not any(each.covers(grant) for each in earlier):
            verbs.setdefault(grant.target, set()).add(grant.verb)
    resources: dict[tuple[str, ...], list[str]] = {}
    for target, allowed in verbs.items():
        resources.setdefault(tuple(sorted(allowed)), []).append(target)
    return [Right(allowed, tuple(targets)) for allowed, targets in resources.items()]


def subjects_gained(before: Value, after: Value) -> list[str]:
    """Those whom a binding gives its role, and did not before."""

    def subjects(binding: Value) -> list[str]:
        listed = dig(binding, "subjects") or []
        return [_subject(each) for each in (listed if isinstance(listed, list) else [listed])]

    earlier = subjects(before) if role_of(before) == role_of(after) else []
    return [each for each in subjects(after) if each not in earlier]


def role_of(binding: Value) -> str:
    return _subject(dig(binding, "roleRef"))


def _subject(reference: Value) -> str:
    if not isinstance(reference, dict):
        return text_of(reference)
    name = "/".join(text_of(reference[part]) for part in ("namespace", "name") if reference.get(part))
    return f"{text_of(reference.get('kind'))} {name}"


def text_of(value: Value) -> str:
    """A string as it is, and what a plan says in place of a secret or an unknown value."""
    return value if isinstance(value, str) else write_scalar(value)


def _grants(role: Value) -> Iterator[_Grant]:
    rules = dig(role, "rules") or []
    for rule in rules if isinstance(rules, list) else [rules]:
        if not isinstance(rule, dict):  # It is secret, or known only after apply.
            yield _Grant(write_scalar(rule), "", write_scalar(rule))
            continue
        verbs, groups, resources, names, urls = (
            [text_of(each) for _, each in leaves(rule.get(field) or [])]
            for field in ("verbs", "apiGroups", "resources", "resourceNames", "nonResourceURLs")
        )
        yield from (_Grant(*each) for each in product(verbs, groups, resources, names or [""]))
        yield from (_Grant(verb, None, url) for verb, url in product(verbs, urls))
