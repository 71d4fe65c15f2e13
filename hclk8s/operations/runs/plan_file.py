"""A saved plan: compressed JSON that holds the configuration too, and that only this release reads."""

import gzip
import zipfile
import zlib
from collections.abc import Callable
from enum import Enum
from pathlib import Path
from typing import Any

import orjson
from msgspec import Struct
from msgspec.structs import astuple

from hclk8s.base.files import replace_file
from hclk8s.base.structs import replace
from hclk8s.cluster.fingerprint import Fingerprint
from hclk8s.config.addresses import InstanceAddress, ModuleStep, ResourceAddress
from hclk8s.engine.gate.facts import Contents, Loss, Stake, Ties, Unchecked
from hclk8s.engine.model.changes import Action, Change, Drift, OutputChange, Plan, Schedule, StuckPod
from hclk8s.engine.model.invocations import Invocation, Occasion
from hclk8s.engine.model.options import Mode, PlanOptions
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.hcl.diagnostics import Diagnostic, Severity, Source, Span, error
from hclk8s.hcl.plain import dump_value, load_value
from hclk8s.mapping.objects import Identity
from hclk8s.providers.helm.changes import Chart, Hook, ObjectDifference, ReleaseChange, Repair, ShippedDefinition
from hclk8s.providers.hosted.changes import HostedChange
from hclk8s.providers.kubernetes.blocks.changes import ObjectChange
from hclk8s.providers.kubernetes.diff.wanted import Concessions
from hclk8s.state.encryption.sealing import PLAN_OPENING, UNSEALED, Sealing
from hclk8s.state.model import Remainder, Restart, State, StoredOutput
from hclk8s.state.records import (
    BuiltinRecord,
    Inherited,
    ObjectRecord,
    PluginRecord,
    Record,
    RequestRecord,
    Status,
    Takeover,
)
from hclk8s.version import VERSION

_FORMAT = "hclk8s-plan"
#: How the plans of every release begin, once decompressed.
_OPENING = f'{{"format":"{_FORMAT}"'.encode()
#: Nothing else is ever built from a file, unlike with pickle.
_CLASSES: dict[str, Any] = {
    each.__name__: each
    for each in (
        *(Action, Change, Diagnostic, Drift, Fingerprint, Identity, Inherited, InstanceAddress, Mode, ModuleStep),
        *(OutputChange, Plan, PlanOptions, Record, Severity, Span, Status, Remainder, State, StoredOutput),
        *(Restart, Concessions, Contents, Loss, ObjectChange, Reason, Schedule, Stake, Ties, Unchecked, Why),
        *(
            Chart,
            Hook,
            ObjectDifference,
            ReleaseChange,
            Repair,
            ShippedDefinition,
            StuckPod,
            HostedChange,
            Invocation,
            Occasion,
            ResourceAddress,
            BuiltinRecord,
            ObjectRecord,
            PluginRecord,
            RequestRecord,
            Takeover,
        ),
    )
}


def save_plan(plan: Plan, path: Path, sealing: Sealing = UNSEALED) -> None:
    """The plan must hold its configuration's snapshot. The file has mode 0600, as it holds secrets."""
    sources: dict[Source, int] = {}
    encoded = _encoded(replace(plan, changes=[each.for_saving() for each in plan.changes]), sources)
    texts = [[source.name, source.text] for source in sources]
    document = {"format": _FORMAT, "release": VERSION, "sources": texts, "plan": encoded}
    try:
        content = sealing.seal(gzip.compress(orjson.dumps(document), compresslevel=1), PLAN_OPENING)
        if path.exists() and not path.is_file():
            path.write_bytes(content)  # a pipe or a device is written to, never replaced
        else:
            _check_replaceable(path)
            replace_file(path, content)
    except OSError as failure:
        raise error("Cannot save the plan", f"{path}: {failure.strerror}.") from None


def _check_replaceable(path: Path) -> None:
    """A state, a manifest or an archive can have any name, so the content decides."""
    if path.exists() and path.stat().st_size and not _is_plan(path):
        raise error("Cannot save the plan", f"{path} exists and is not a plan. Remove it, or choose another name.")


def _is_plan(path: Path) -> bool:
    """Whether the file is a plan of ours, or of Terraform's, which is a zip archive."""
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                return {"tfplan", "tfstate"} <= set(archive.namelist())
        if path.read_bytes().startswith(PLAN_OPENING):
            return True
        with gzip.open(path) as stream:
            return stream.read(len(_OPENING)) == _OPENING
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError):
        return False


def load_plan(path: Path, sealing: Callable[[], Sealing] = lambda: UNSEALED) -> Plan:
    """`sealing` is asked for only if the file is sealed, since a plain plan needs no configuration beside it."""
    try:
        if (content := path.read_bytes()).startswith(PLAN_OPENING):
            content = sealing().open(content, str(path))
        document = orjson.loads(gzip.decompress(content))
        if document["format"] != _FORMAT:
            raise ValueError
        if document["release"] != VERSION:
            raise error("The plan is another release's", f"hclk8s {document['release']} made {path}. Plan again.")
        plan = _decoded(document["plan"], [Source(*each) for each in document["sources"]])
        if not isinstance(plan, Plan):
            raise ValueError
    except (gzip.BadGzipFile, zlib.error, EOFError, ValueError, LookupError, TypeError):
        detail = f'{path} is damaged, or was not made by "hclk8s plan -out".'
        raise error("That is not a saved plan", detail) from None
    except OSError as failure:
        raise error("Cannot read the plan", f"{path}: {failure.strerror}.") from None
    return plan


def _encoded(value: Any, sources: dict[Source, int]) -> Any:
    """An array is a tag and its members; plain scalars and objects are themselves."""
    kind = type(value)
    if value is None or kind in (str, bool, float):
        return value
    if kind is dict and all(type(key) is str for key in value):
        return {key: _encoded(each, sources) for key, each in value.items()}
    if kind is Source:
        return ["Source", sources.setdefault(value, len(sources))]
    if kind in (list, tuple, dict, frozenset):
        return [kind.__name__, *(_encoded(each, sources) for each in (value.items() if kind is dict else value))]
    if _CLASSES.get(kind.__name__) is not kind:
        dumped = dump_value(value)
        return dumped if type(dumped) is int else ["value", dumped]
    if isinstance(value, Enum):
        return [kind.__name__, value.value]
    members = astuple(value) if isinstance(value, Struct) else value
    return [kind.__name__, *(_encoded(each, sources) for each in members)]


def _decoded(data: Any, sources: list[Source]) -> Any:
    if isinstance(data, dict):
        return {key: _decoded(each, sources) for key, each in data.items()}
    if not isinstance(data, list):
        return data
    tag, *members = data
    if tag == "value":
        return load_value(members[0])
    if tag == "Source":
        return sources[members[0]]
    members = [_decoded(each, sources) for each in members]
    container = {"list": list, "tuple": tuple, "dict": dict, "frozenset": frozenset}.get(tag)
    if container:
        return container(members)
    kind = _CLASSES[tag]
    names = getattr(kind, "__struct_fields__", None)
    return kind(**dict(zip(names, members, strict=True))) if names else kind(*members)
