"""Which objects an import is about, and finding them in a cluster."""

import re
from collections.abc import Sequence
from http import HTTPStatus
from typing import NamedTuple

from msgspec import Struct, field

from hclk8s.cluster.client import Cluster
from hclk8s.cluster.discovery import Served
from hclk8s.cluster.errors import ApiError
from hclk8s.engine.run.walk import all_of
from hclk8s.hcl.diagnostics import did_you_mean, error
from hclk8s.mapping.objects import ApiObject, Identity, Kind, identity_of
from hclk8s.providers.kubernetes.access.reader import ClusterReader
from hclk8s.providers.kubernetes.blocks.kinds import NAMESPACE

_DOWN = "their API is down"
#: The same events are in the core group.
_ECHOES = {("events.k8s.io", "Event")}


class Pattern(NamedTuple):
    """`namespace/name`, or `name` for what is in no namespace. In both, `*` stands for any text."""

    namespace: str
    name: str

    @classmethod
    def parse(cls, text: str) -> "Pattern":
        parts = text.split("/")
        if len(parts) > 2 or any(part in ("", ".", "..") for part in parts):
            forms = "NAMESPACE/NAME, 'NAMESPACE/*', or NAME for an object that is in no namespace"
            raise error("Invalid name", f"{text!r} is not {forms}.")
        return cls(*parts) if len(parts) == 2 else cls("", text)

    @property
    def is_exact(self) -> bool:
        return "*" not in self.name + self.namespace

    @property
    def is_whole_namespace(self) -> bool:
        return bool(self.namespace) and self.name == "*"

    def matches(self, identity: Identity) -> bool:
        if self.is_whole_namespace and identity[:2] == NAMESPACE:
            return _fits(identity.name, self.namespace)
        in_scope = bool(identity.namespace) == bool(self.namespace) and _fits(identity.namespace, self.namespace)
        return in_scope and _fits(identity.name, self.name)

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name


def _fits(text: str, pattern: str) -> bool:
    if "*" not in pattern:
        return text == pattern
    return bool(re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), text))


class Selection(Struct, frozen=True):
    patterns: tuple[Pattern, ...]
    #: As kubectl spells them. None at all means every kind.
    kinds: tuple[str, ...] = ()
    labels: str = ""

    def matches(self, identity: Identity) -> bool:
        return any(pattern.matches(identity) for pattern in self.patterns)


class SearchResult(Struct):
    objects: dict[Identity, ApiObject] = field(default_factory=dict)
    #: By reason, the kinds and APIs that could not be searched.
    unsearched: dict[str, set[str]] = field(default_factory=dict)


class _Query(NamedTuple):
    """For one object by name, or else a list."""

    kind: Kind
    namespace: str
    name: str
    labels: str

    def ask(self, cluster: Cluster) -> list[ApiObject]:
        if self.name and not self.labels:
            # This takes only the right to get.
            return [found] if (found := cluster.get(self.kind, self.namespace, self.name)) else []
        return cluster.list(self.kind, self.namespace, labels=self.labels)


async def chosen_kinds(reader: ClusterReader, names: Sequence[str]) -> list[Kind]:
    """The named kinds, or else all that a configuration could hold, each in its preferred version."""
    served = [
        each
        for each in await reader.served()
        if each.preferred
        and {"get", "list", "create"} <= set(each.verbs)
        and (each.kind.group, each.kind.name) not in _ECHOES
    ]
    chosen = []
    for name in names:
        matching = [each.kind for each in served if name.lower() in _spellings(each)]
        if not matching:
            down = (await reader.discovery()).unavailable
            advice = did_you_mean(name.lower(), [each.kind.name.lower() for each in served])
            advice += f" These APIs are down: {', '.join(down)}." if down else ""
            raise error("Unknown kind", f'The cluster has no kind "{name}" that could be imported.{advice}')
        chosen += matching
    return chosen or [each.kind for each in served]


def _spellings(served: Served) -> set[str]:
    kind = served.kind
    names = {kind.name.lower(), kind.plural, *served.short_names}
    return names | {f"{name}.{kind.group}" for name in names}


async def find(reader: ClusterReader, selection: Selection) -> SearchResult:
    """A kind that may not be read, or whose API is down, is no obstacle to the others."""
    kinds, found = await chosen_kinds(reader, selection.kinds), SearchResult()
    if not selection.kinds and (down := (await reader.discovery()).unavailable):
        found.unsearched[_DOWN] = set(down)

    async def search(query: _Query) -> None:
        try:
            objects = await reader.request(query.ask)
        except ApiError as refusal:
            if refusal.status == HTTPStatus.BAD_REQUEST and query.labels:
                raise error("Invalid label selector", refusal.message) from None
            if refusal.status == HTTPStatus.UNAUTHORIZED:
                raise
            is_forbidden = refusal.status == HTTPStatus.FORBIDDEN
            reason = "this account may not read them" if is_forbidden else _DOWN
            found.unsearched.setdefault(reason, set()).add(query.kind.name)
        else:
            found.objects.update({name: each for each in objects if selection.matches(name := identity_of(each))})

    queries = {_query(pattern, kind, selection.labels) for pattern in selection.patterns for kind in kinds}
    await all_of([search(query) for query in queries if query])
    found.objects = dict(sorted(found.objects.items()))
    return found


def _query(pattern: Pattern, kind: Kind, labels: str) -> _Query | None:
    if pattern.is_whole_namespace and (kind.group, kind.name) == NAMESPACE:
        pattern = Pattern("", pattern.namespace)
    if kind.namespaced != bool(pattern.namespace):
        return None
    namespace = "" if "*" in pattern.namespace else pattern.namespace
    return _Query(kind, namespace, pattern.name if pattern.is_exact else "", labels)
