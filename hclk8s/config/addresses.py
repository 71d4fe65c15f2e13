"""Addresses of modules, resources, instances and providers, as values and as Terraform prints them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from hclk8s.config.secret_keys import public_key, public_keys
from hclk8s.hcl.diagnostics import DiagnosticError, error

InstanceKey = int | str | None
Mode = Literal["managed", "data", "ephemeral", "action"]

_MODES: Mapping[str, Mode] = {"managed": "managed", "data": "data", "ephemeral": "ephemeral"}
_PREFIXES: Mapping[Mode, str] = {"managed": "", "data": "data.", "ephemeral": "ephemeral.", "action": "action."}
_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t", '"': '\\"', "\\": "\\\\", "${": "$${", "%{": "%%{"}
_UNESCAPES = {escape: text for text, escape in _ESCAPES.items()}
_NAME = r"[^\W\d][\w-]*"
_ESCAPE = r'\\[nrt"\\]|\\u[0-9a-fA-F]{4}|\\U(?:000[0-9a-fA-F]|0010)[0-9a-fA-F]{4}'
_STEP = rf'({_NAME})(?:\[\s*(?:([0-9]{{1,18}})|"((?:[^"\\]|{_ESCAPE})*)")\s*\])?(?:\.(?!\Z)|\Z)'


def format_key(key: InstanceKey) -> str:
    """`[0]`, `["name"]`, or nothing."""
    if key is None:
        return ""
    if isinstance(key, int):
        return f"[{key}]"
    text = key.replace("\\", "\\\\").replace('"', '\\"').replace("${", "$${").replace("%{", "%%{")
    if not text.isprintable():
        text = "".join(each if each.isprintable() else _escape(each) for each in text)
    return f'["{text}"]'


def _escape(character: str) -> str:
    code = ord(character)
    return _ESCAPES.get(character) or (f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}")


def _unescape(text: str) -> str:
    return re.sub(
        rf"{_ESCAPE}|\$\$\{{|%%\{{", lambda found: _UNESCAPES.get(found[0]) or chr(int(found[0][2:], 16)), text
    )


def _key_order(key: InstanceKey) -> tuple[int, int | str]:
    return (0, 0) if key is None else (1 if isinstance(key, int) else 2, key)


class ModuleStep(NamedTuple):
    name: str
    key: InstanceKey = None

    def __str__(self) -> str:
        return f"module.{self.name}{format_key(self.key)}"


ModulePath = tuple[ModuleStep, ...]


def module_prefix(module: Sequence[str | ModuleStep]) -> str:
    """What stands before the address of anything in a module: `module.a[0].module.b.`."""
    return "".join([f"module.{step}." if isinstance(step, str) else f"{step}." for step in module]) if module else ""


def module_names(module: ModulePath) -> tuple[str, ...]:
    return tuple([step.name for step in module]) if module else ()


class ResourceAddress(NamedTuple):
    """A block in the configuration, whatever instances it and its modules have."""

    module: tuple[str, ...]
    mode: Mode
    type: str
    name: str

    def __str__(self) -> str:
        return f"{module_prefix(self.module)}{_PREFIXES[self.mode]}{self.type}.{self.name}"


class InstanceAddress(NamedTuple):
    module: ModulePath
    mode: Mode
    type: str
    name: str
    key: InstanceKey = None

    @property
    def resource(self) -> ResourceAddress:
        return ResourceAddress(module_names(self.module), self.mode, self.type, self.name)

    def sort_key(self) -> tuple[Any, ...]:
        """Terraform's order: shallow modules first, data before resources, numbers as numbers."""
        module = [(step.name, _key_order(step.key)) for step in self.module]
        return len(module), module, self.mode, self.type, self.name, _key_order(self.key)

    def to_json(self) -> dict[str, Any]:
        module = [{"name": step.name, "key": step.key} for step in self.module]
        return {"module": module, "mode": self.mode, "type": self.type, "name": self.name, "key": self.key}

    def __str__(self) -> str:
        module, mode, type_name, name, key = self
        prefix, suffix = module_prefix(module) if module else "", "" if key is None else format_key(key)
        return f"{prefix}{_PREFIXES[mode]}{type_name}.{name}{suffix}"


class Target(NamedTuple):
    """A module, a resource, or one instance of either. A module has no `mode`."""

    module: ModulePath
    mode: Mode | None = None
    type: str = ""
    name: str = ""
    key: InstanceKey = None

    def contains(self, address: InstanceAddress) -> bool:
        """A last step without a key stands for all its instances."""
        if self.mode is not None:
            return self[:4] == address[:4] and self.key in (None, address.key)
        last = len(self.module) - 1
        if len(address.module) <= last or address.module[:last] != self.module[:last]:
            return False
        ours, theirs = self.module[last], address.module[last]
        return ours.name == theirs.name and ours.key in (None, theirs.key)

    def touches(self, address: ResourceAddress) -> bool:
        """Whether some instance of that block could be contained."""
        names = module_names(self.module)
        if self.mode is None:
            return address.module[: len(names)] == names
        return address == (names, self.mode, self.type, self.name)

    def __str__(self) -> str:
        if self.mode is None:
            return module_prefix(self.module)[:-1]
        return str(InstanceAddress(self.module, self.mode, self.type, self.name, self.key))


class ProviderAddress(NamedTuple):
    module: tuple[str, ...]
    name: str
    alias: str = ""
    #: Which instance it is, of a block with for_each.
    key: str | None = None

    def __str__(self) -> str:
        return f"{module_prefix(self.module)}{self.name}{'.' if self.alias else ''}{self.keyed_alias}"

    @property
    def keyed_alias(self) -> str:
        return self.alias + format_key(self.key)

    @property
    def block(self) -> ProviderAddress:
        return self._replace(key=None)


def public_addresses(addresses: Iterable[InstanceAddress]) -> dict[InstanceAddress, InstanceAddress]:
    """Those stored addresses that have the text of a Secret as a key, with what they become."""
    secret = [
        each
        for each in addresses
        if any(public_key(key) != key for key in (each.key, *(step.key for step in each.module)))
    ]
    siblings: dict[object, set[InstanceKey]] = defaultdict(set)
    for address in secret:
        for block, key in _keys_by_block(address):
            siblings[block].add(key)
    changes = {block: public_keys(keys) for block, keys in siblings.items()}
    moves = {}
    for address in secret:
        *outer, own = (changes[block].get(key, key) for block, key in _keys_by_block(address))
        moves[address] = address._replace(module=tuple(map(ModuleStep, module_names(address.module), outer)), key=own)
    return moves


def _keys_by_block(address: InstanceAddress) -> list[tuple[object, InstanceKey]]:
    """Each key on the way to the instance, with the module call or resource that it picks an instance of."""
    calls = [((address.module[:depth], step.name), step.key) for depth, step in enumerate(address.module)]
    return [*calls, (address[:4], address.key)]


def target_from_steps(steps: Sequence[tuple[str, InstanceKey]]) -> Target | None:
    """The address that dotted names, each with its key, spell; None if they spell none."""
    return _written_target([(name, public_key(key)) for name, key in steps])


def _written_target(steps: Sequence[tuple[str, InstanceKey]]) -> Target | None:
    module = []
    while len(steps) >= 2 and steps[0] == ("module", None):
        module.append(ModuleStep(*steps[1]))
        steps = steps[2:]
    if not steps:
        return Target(tuple(module)) if module else None
    mode: Mode = "managed"
    if steps[0][0] in ("data", "ephemeral", "resource") and steps[0][1] is None:
        mode = _MODES.get(steps[0][0], "managed")
        steps = steps[1:]
    if len(steps) != 2 or steps[0][1] is not None:
        return None
    return Target(tuple(module), mode, steps[0][0], *steps[1])


def _steps(text: str) -> list[tuple[str, InstanceKey]]:
    steps: list[tuple[str, InstanceKey]] = []
    pattern, position = re.compile(_STEP), 0
    while position < len(text):
        found = pattern.match(text, position)
        if not found:
            return []
        name, number, quoted = found.groups()
        steps.append((name, int(number) if number else quoted and _unescape(quoted)))
        position = found.end()
    return steps


def _invalid(text: str, expected: str) -> DiagnosticError:
    advice = ""
    if re.search(r'\[[^"\d]', text):
        advice = """ A key needs double quotes, which a shell keeps only inside single ones: 'type.name["key"]'."""
    if "Secret" in text and "kind" in text and "[" in text:
        text = text.partition("[")[0] + "[...]"
    return error("Invalid address", f"{text!r} is not the address of {expected}.{advice}")


def parse_target(text: str) -> Target:
    return _valid_target(target_from_steps(_steps(text.strip())), text)


def parse_written_target(text: str) -> Target:
    """With its keys as they are written, for a stored address that `public_addresses` has yet to see."""
    return _valid_target(_written_target(_steps(text.strip())), text)


def _valid_target(target: Target | None, text: str) -> Target:
    if target is None:
        raise _invalid(text, "a resource (TYPE.NAME) or a module (module.NAME)")
    return target


def parse_action_target(text: str) -> Target:
    steps = _steps(text.strip())
    target = target_from_steps([*steps[:-3], *steps[-2:]]) if steps[-3:-2] == [("action", None)] else None
    if target is None or target.mode != "managed":
        raise _invalid(text, "an action (action.TYPE.NAME)")
    return target._replace(mode="action")


def parse_instance_address(text: str) -> InstanceAddress:
    target = target_from_steps(_steps(text.strip()))
    if target is None or target.mode is None:
        raise _invalid(text, "a resource instance, such as kubernetes_namespace.example")
    return InstanceAddress(target.module, target.mode, target.type, target.name, target.key)


def parse_provider_address(text: str) -> ProviderAddress:
    key = rf'\["((?:[^"\\]|{_ESCAPE})*)"\]'
    found = re.fullmatch(rf"((?:module\.{_NAME}\.)*)({_NAME})(?:\.({_NAME})(?:{key})?)?", text)
    if not found:
        raise _invalid(text, "a provider configuration, such as kubernetes or kubernetes.eu")
    return ProviderAddress(tuple(found[1].split(".")[1::2]), found[2], found[3] or "", found[4] and _unescape(found[4]))
