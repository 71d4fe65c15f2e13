"""`convert`: HCL for manifests in files, folders and streams."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from hclk8s.hcl.diagnostics import Source, error
from hclk8s.hcl.parser import read_source, read_stream
from hclk8s.mapping.catalog import Catalog
from hclk8s.mapping.generate.generator import Generated, convert
from hclk8s.mapping.objects import ApiObject, dig
from hclk8s.mapping.yaml_documents import read_objects

_SUFFIXES = (".yaml", ".yml", ".json")
#: Files that lie among manifests and are none.
_NOT_MANIFESTS = frozenset({"kustomization.yaml", "kustomization.yml"})


def objects_in(places: Sequence[Path | BinaryIO], *, refuses_kustomizations: bool = True) -> list[ApiObject]:
    sources = [source for place in places for source in _sources(place, refuses_kustomizations)]
    return [each for source in sources for each in read_objects(source.text, source.name)]


def converted(places: Sequence[Path | BinaryIO], *, typed: bool, namespace: str = "") -> tuple[Generated, list[str]]:
    """Also names Helm's hooks and tests. They are left out, since the first apply would run them all."""
    objects, hooks = [], []
    for each in objects_in(places):
        if events := dig(each, "metadata", "annotations", "helm.sh/hook"):
            hooks.append(
                f"{each['kind']} {dig(each, 'metadata', 'name') or dig(each, 'metadata', 'generateName')} ({events})"
            )
        else:
            objects.append(each)
    return convert(objects, Catalog(), typed=typed, namespace=namespace), hooks


def _sources(place: Path | BinaryIO, refuses_kustomizations: bool) -> Iterator[Source]:
    if not isinstance(place, Path):
        yield read_stream(place, "standard input")
        return
    for path in _manifests_in(place) if place.is_dir() else [place]:
        if path.name in _NOT_MANIFESTS and not refuses_kustomizations:
            continue
        if path.name in _NOT_MANIFESTS:
            advice = "Convert what it builds: kubectl kustomize FOLDER | hclk8s convert -"
            raise error("That is a kustomization", f"{path} changes the manifests beside it. {advice}")
        yield read_source(path, str(path))


def _manifests_in(folder: Path) -> list[Path]:
    """At any depth, but for what is hidden."""
    paths = (path for path in sorted(folder.rglob("*")) if path.suffix.lower() in _SUFFIXES and not path.is_dir())
    found = [path for path in paths if not any(part.startswith(".") for part in path.relative_to(folder).parts)]
    if not found:
        raise error("No manifests found", f"{folder} holds no .yaml, .yml or .json file.")
    return found
