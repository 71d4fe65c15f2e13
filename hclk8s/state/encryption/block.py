"""Reading the `encryption` block, with TF_ENCRYPTION laid over it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hclk8s.config.bodies import with_blocks
from hclk8s.config.early_values import EarlyValues
from hclk8s.hcl.conversion import ConversionError, convert
from hclk8s.hcl.diagnostics import Source, did_you_mean, error
from hclk8s.hcl.parser import parse_file
from hclk8s.hcl.plain import to_plain
from hclk8s.hcl.references import references
from hclk8s.hcl.syntax import Attribute, Body
from hclk8s.hcl.types import BOOL, NUMBER, STRING, ListType, Type
from hclk8s.hcl.values import unmark_deep
from hclk8s.state.encryption.sealing import UNSEALED, AesGcm, Passphrase, Sealing

#: For each kind of block, at any depth, its number of labels.
_BLOCKS = {"key_provider": 2, "method": 2, "state": 0, "plan": 0, "remote_state_data_sources": 0}
_INNER_BLOCKS = {"fallback": 0, "default": 0, "remote_state_data_source": 1}
_PBKDF2 = {
    "passphrase": "",
    "iterations": 600_000,
    "hash_function": "sha512",
    "key_length": 32,
    "salt_length": 32,
    "encrypted_metadata_alias": "",
}
_SHORTEST_PASSPHRASE, _FEWEST_ITERATIONS = 16, 200_000
_ARGUMENTS = {"key_provider": _PBKDF2, "method": ("keys", "aad")}
#: A block's type and labels, after those of the blocks around it.
_Place = tuple[str, ...]


class Encryption:
    """Only what is asked for is evaluated, so a plan's passphrase is not needed to read a state."""

    def __init__(self, bodies: Sequence[Body], environ: Mapping[str, str], values: EarlyValues) -> None:
        self._values = values
        self._passphrases: dict[_Place, Passphrase] = {}
        if text := environ.get("TF_ENCRYPTION", "").strip():
            source = Source("TF_ENCRYPTION.json" if text.startswith("{") else "TF_ENCRYPTION", text)
            bodies = [*bodies, parse_file(source, has_secrets=True)]
        self._blocks: dict[_Place, dict[str, Attribute]] = {}
        #: Every source's `enforced`. One is enough, so that a variable cannot switch off what the folder demands.
        self._enforcing: dict[_Place, list[Attribute]] = {}
        for body in bodies:
            for place, attributes in _flattened(body, ()):
                self._blocks.setdefault(place, {}).update(attributes)
                if "enforced" in attributes:
                    self._enforcing.setdefault(place, []).append(attributes["enforced"])

    def of_state(self) -> Sealing:
        return self._sealing(("state",)) or UNSEALED

    def of_plan(self) -> Sealing:
        """A plan holds the state, so it is never less protected than that."""
        return self._sealing(("plan",)) or self.of_state()

    def of_remote_state(self, names: Sequence[str]) -> Sealing:
        places = [*(("remote_state_data_source", name) for name in names), ("default",)]
        return next(filter(None, (self._sealing(("remote_state_data_sources", *each)) for each in places)), UNSEALED)

    def _sealing(self, place: _Place) -> Sealing | None:
        enforcing, methods = [each for each in self._enforcing.get(place, ()) if self._value(each, BOOL)], []
        while "method" in self._blocks.get(place, {}):
            methods.append(self._method(self._blocks[place]["method"]))
            place += ("fallback",)
        if enforcing and (not methods or None in methods):
            detail = "So it needs a method, in the block or in TF_ENCRYPTION, and none may be unencrypted."
            raise error("Encryption is enforced", detail, enforcing[0].expression.span)
        return Sealing(methods, is_enforced=bool(enforcing)) if methods else None

    def _method(self, attribute: Attribute) -> AesGcm | None:
        place = self._referenced(attribute, "method", ("aes_gcm", "unencrypted"))
        if place[1] == "unencrypted":
            return None
        if "keys" not in (given := self._blocks[place]):
            raise error("Invalid encryption method", f"{'.'.join(place)} needs keys.", attribute.expression.span)
        aad = self._value(given["aad"], ListType(NUMBER)) if "aad" in given else []
        if not all(isinstance(each, int) and 0 <= each < 256 for each in aad):
            raise error("Invalid encryption method", "aad is a list of bytes.", given["aad"].expression.span)
        return AesGcm(self._passphrase(given["keys"]), bytes(aad))

    def _passphrase(self, attribute: Attribute) -> Passphrase:
        place = self._referenced(attribute, "key_provider", ("pbkdf2",))
        if place not in self._passphrases:
            given = {
                name: self._value(each, STRING if isinstance(_PBKDF2[name], str) else NUMBER)
                for name, each in self._blocks[place].items()
            }
            settings: dict[str, Any] = _PBKDF2 | {name: value for name, value in given.items() if value is not None}
            if fault := _fault_in(settings):
                raise error("Invalid key provider", f"In {'.'.join(place)}, {fault}.", attribute.expression.span)
            alias, text = settings.pop("encrypted_metadata_alias") or ".".join(place), settings.pop("passphrase")
            self._passphrases[place] = Passphrase(alias, text, **settings)
        return self._passphrases[place]

    def _referenced(self, attribute: Attribute, kind: str, supported: Sequence[str]) -> _Place:
        found, noun, span = references(attribute.expression), kind.replace("_", " "), attribute.expression.span
        # JSON writes a reference as a plain string.
        text = ".".join(map(str, (found[0].root, *found[0].steps))) if found else self._value(attribute, STRING)
        if (place := tuple(str(text).split("."))) not in self._blocks or place[0] != kind:
            raise error(f"Unknown {noun}", f"This must name a {kind} block, as {kind}.{supported[0]}.NAME does.", span)
        if place[1] not in supported:
            detail = f"hclk8s has only {' and '.join(supported)}, and never falls back on plain text."
            raise error(f'The {noun} "{place[1]}" is not supported', detail, span)
        for name in self._blocks[place].keys() - set(_ARGUMENTS[kind]):
            raise error("Unsupported argument", f'hclk8s knows no "{name}" in {".".join(place)}.', span)
        return place

    def _value(self, attribute: Attribute, wanted: Type) -> Any:
        try:
            return to_plain(convert(unmark_deep(self._values.evaluate(attribute.expression))[0], wanted))
        except ConversionError as failure:
            raise error("Invalid encryption setting", f"{failure.message}.", attribute.expression.span) from None


def _fault_in(settings: Mapping[str, Any]) -> str:
    faults = {
        f"the passphrase needs at least {_SHORTEST_PASSPHRASE} characters": len(settings["passphrase"].encode())
        < _SHORTEST_PASSPHRASE,
        f"iterations must be at least {_FEWEST_ITERATIONS}": settings["iterations"] < _FEWEST_ITERATIONS,
        "key_length must be 16, 24 or 32": settings["key_length"] not in (16, 24, 32),
        "salt_length must be a whole number above 0": not (
            isinstance(settings["salt_length"], int) and settings["salt_length"] > 0
        ),
        "hash_function must be sha256 or sha512": settings["hash_function"] not in ("sha256", "sha512"),
    }
    return next(filter(faults.get, faults), "")


def _flattened(body: Body, place: _Place) -> Iterator[tuple[_Place, Mapping[str, Attribute]]]:
    """A misspelt name is an error, since passing it over would leave the state in plain text."""
    blocks = _INNER_BLOCKS if place else _BLOCKS
    body = with_blocks(body, blocks)
    if place[:1] not in (("key_provider",), ("method",)):
        for name in body.attributes.keys() - ({"method", "enforced"} if place else set()):
            raise error(
                "Unsupported argument",
                f'An encryption block has no "{name}" here.',
                body.attributes[name].expression.span,
            )
        for block in body.blocks:
            if blocks.get(block.type) != len(block.labels):
                raise error(
                    "Unsupported block",
                    f'An encryption block has no such "{block.type}" here.{did_you_mean(block.type, blocks)}',
                    block.span,
                )
            yield from _flattened(block.body, (*place, block.type, *block.labels))
    yield place, body.attributes
