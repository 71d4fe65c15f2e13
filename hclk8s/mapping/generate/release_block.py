"""A `helm_release` block for a release that is installed, with variables in the place of its secrets."""

import base64
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from hclk8s.base.redaction import Redactor
from hclk8s.hcl.plain import from_plain
from hclk8s.hcl.trees import dotted, leaves, texts_in, with_value
from hclk8s.hcl.values import ValuePath
from hclk8s.hcl.writer import Item, NewAttribute, NewBlock, Raw, write_value
from hclk8s.mapping.generate.labels import Labels
from hclk8s.mapping.manifest_object import is_secret
from hclk8s.mapping.names import snake_case
from hclk8s.mapping.objects import ApiObject

#: A chart may hash such a value, or put it straight into a pod.
_CREDENTIAL = re.compile(r"(password|passwd|token|(api|access|secret|private)_?key|client_?secret)$", re.IGNORECASE)
#: A shorter text is more likely in a Secret's value by chance.
_SHORTEST_PART = 4


class InstalledRelease(NamedTuple):
    namespace: str
    name: str
    chart: str
    version: str
    #: Empty if it is not known.
    repository: str
    #: The user's values, and the objects and hooks that Helm made of them.
    values: Mapping[str, Any]
    objects: Sequence[ApiObject]


class ReleaseBlocks(NamedTuple):
    label: str
    #: The variables that the user has to set, and then the release.
    blocks: list[NewBlock]

    @property
    def variables(self) -> list[str]:
        return [each.labels[0] for each in self.blocks if each.type == "variable"]


def release_blocks(
    release: InstalledRelease, labels: Labels, *, namespace: Raw | None = None, provider_alias: str = ""
) -> ReleaseBlocks:
    """`namespace` refers to the block of the release's namespace, if there is one."""
    label = labels.claim("helm_release", release.name, qualifier=release.namespace, noun="release")
    variables: list[NewBlock] = []

    def variable(words: str, **attributes: Any) -> Raw:
        name = labels.claim("var", f"{label} {words}")
        variables.append(NewBlock("variable", (name,), [NewAttribute(*each) for each in attributes.items()]))
        return Raw(f"var.{name}")

    repository = release.repository or variable(
        "repository",
        description=f"The URL of the repository that has the chart {release.chart}, or the folder that holds it.",
        type=Raw("string"),
    )
    values, secrets = from_plain(release.values), list(secret_paths(release.values, release.objects))
    for path, value in secrets:
        reference = variable(
            " ".join(snake_case(str(step)) for step in path),
            description=f"The value {dotted(path)} of the release {release.namespace}/{release.name}.",
            type=Raw("string" if isinstance(value, str) else "number"),
            sensitive=True,
        )
        values = with_value(values, path, reference)
    items: list[Item] = [NewAttribute("provider", Raw(f"helm.{provider_alias}"))] if provider_alias else []
    arguments = {"name": release.name, "namespace": namespace or release.namespace, "repository": repository}
    items += (
        NewAttribute(*each) for each in (arguments | {"chart": release.chart, "version": release.version}).items()
    )
    if documents := [f"yamlencode({write_value(each, indent=2)})," for each in _apart(values) if each]:
        items.append(NewAttribute("values", Raw("\n".join(["[", *documents, "]"]))))
    return ReleaseBlocks(label, [*variables, NewBlock("resource", ("helm_release", label), items)])


def secret_paths(values: Mapping[str, Any], objects: Iterable[ApiObject]) -> Iterator[tuple[ValuePath, str | int]]:
    """The values that reach a Secret, and those whose keys call them credentials."""
    held = [text for each in objects if is_secret(each) for text in _texts_of(each)]
    for path, value in leaves(values):
        if type(value) in (str, int) and str(value).strip():
            is_named = isinstance(value, str) and _CREDENTIAL.search(str(path[-1]))
            if is_named or _is_among(str(value), held):
                yield path, value


def _texts_of(secret: ApiObject) -> Iterator[str]:
    yield from texts_in(secret.get("stringData"))
    for encoded in texts_in(secret.get("data")):
        yield encoded
        with suppress(ValueError):
            yield base64.b64decode(encoded).decode(errors="replace")


def _is_among(value: str, texts: Sequence[str]) -> bool:
    """A template may indent a value, quote it or encode it."""
    redactor, words = Redactor(), " ".join(value.split())
    redactor.learn([value])
    is_long = len(words) >= _SHORTEST_PART
    return any(
        words == text.strip() or (is_long and (words in " ".join(text.split()) or redactor.mentions(text)))
        for text in texts
    )


def _apart(values: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The plain values and the secret ones, so that plans can show the first. Helm merges maps, and no list."""
    plain, secret = dict[str, Any](), dict[str, Any]()
    for key, each in values.items():
        if not any(isinstance(leaf, Raw) for _, leaf in leaves(each)):
            plain[key] = each
        elif isinstance(each, dict):
            rest, secret[key] = _apart(each)
            plain |= {key: rest} if rest else {}
        else:
            secret[key] = each
    return plain, secret
