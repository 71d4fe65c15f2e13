"""Reading the `encryption` block, with TF_ENCRYPTION laid over it."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from hclk8s.config.bodies import with_blocks
from hclk8s.config.early_values import EarlyValues
from hclk8s.hcl.conversion import ConversionError, convert
from hclk8s.hcl.diagnostics import Source, did_you_mean, error
from hclk8s.hcl.parser import parse_file
from hclk8s.hcl.plain import to_plain
from hclk8s.hcl.references import references
from hclk8s.hcl.syntax import Attribute, Body
from hclk8s.hcl.types import BOOL, NUMBER, STRING, ListType, MapType, Type
from hclk8s.hcl.values import unmark_deep
from hclk8s.state.backends.arguments import ARGUMENTS, AWS_LOGIN, with_variables
from hclk8s.state.encryption.external import Command
from hclk8s.state.encryption.keys import AwsKms, ExternalKeys, KeyProvider, Pbkdf2
from hclk8s.state.encryption.sealing import UNSEALED, AesGcm, ExternalMethod, Method, Sealing

#: For each kind of block, at any depth, its number of labels.
_BLOCKS = {"key_provider": 2, "method": 2, "state": 0, "plan": 0, "remote_state_data_sources": 0}
_INNER_BLOCKS = {"fallback": 0, "default": 0, "remote_state_data_source": 1}
_PBKDF2_DEFAULTS = {"iterations": 600_000, "hash_function": "sha512", "key_length": 32, "salt_length": 32}
_SHORTEST_PASSPHRASE, _FEWEST_ITERATIONS, _AES_KEY_LENGTHS = 16, 200_000, (16, 24, 32)
_ALIAS, _WORDS = {"encrypted_metadata_alias": STRING}, ListType(STRING)
#: The arguments of each supported block. Those with no type name a key provider.
_ARGUMENTS: Mapping[str, Mapping[str, Mapping[str, Type | None]]] = {
    "key_provider": {
        "pbkdf2": {
            **dict.fromkeys(("passphrase", "hash_function"), STRING),
            **dict.fromkeys(("iterations", "key_length", "salt_length"), NUMBER),
            "chain": None,
            **_ALIAS,
        },
        "aws_kms": {
            **{name: ARGUMENTS["s3"][name].type for name in AWS_LOGIN},
            **dict.fromkeys(("kms_key_id", "key_spec"), STRING),
            "encryption_context": MapType(STRING),
            **_ALIAS,
        },
        "external": {"command": _WORDS, **_ALIAS},
    },
    "method": {
        "aes_gcm": {"keys": None, "aad": ListType(NUMBER)},
        "external": {"keys": None, "encrypt_command": _WORDS, "decrypt_command": _WORDS},
        "unencrypted": {},
    },
}
_REQUIRED: Mapping[tuple[str, ...], Sequence[str]] = {
    ("key_provider", "aws_kms"): ("kms_key_id", "key_spec"),
    ("key_provider", "external"): ("command",),
    ("method", "aes_gcm"): ("keys",),
    ("method", "external"): ("encrypt_command", "decrypt_command"),
}
#: A block's type and labels, after those of the blocks around it.
_Place = tuple[str, ...]


class Encryption:
    """Only what is asked for is evaluated, so a plan's passphrase is not needed to read a state."""

    def __init__(self, bodies: Sequence[Body], folder: Path, environ: Mapping[str, str], values: EarlyValues) -> None:
        self._folder, self._environ, self._values = folder, environ, values
        self._providers: dict[_Place, KeyProvider] = {}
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

    def _method(self, attribute: Attribute) -> Method | None:
        place, given = self._referenced(attribute, "method")
        if place[1] == "unencrypted":
            return None
        keys = self._keys(given["keys"], ()) if "keys" in given else None
        if keys is None or place[1] == "external":
            return ExternalMethod(keys, *(self._command(place, given[name]) for name in _REQUIRED[place[:2]]))
        if not all(isinstance(each, int) and 0 <= each < 256 for each in given.get("aad", ())):
            raise error("Invalid encryption method", "aad is a list of bytes.", attribute.expression.span)
        if keys.key_length() not in _AES_KEY_LENGTHS:
            detail = f"{'.'.join(place)} needs a key of 16, 24 or 32 bytes."
            raise error("Invalid encryption method", detail, attribute.expression.span)
        return AesGcm(keys, bytes(given.get("aad", ())))

    def _keys(self, attribute: Attribute, chain: Sequence[_Place]) -> KeyProvider:
        place, given = self._referenced(attribute, "key_provider")
        if place in self._providers:
            return self._providers[place]
        alias, span = given.pop("encrypted_metadata_alias", "") or ".".join(place), attribute.expression.span
        provider: KeyProvider
        if place[1] == "external":
            provider = ExternalKeys(alias, self._command(place, given["command"]))
        elif place[1] == "aws_kms":
            login = with_variables("s3", {name: given[name] for name in given.keys() & AWS_LOGIN}, self._environ)
            provider = AwsKms(alias, given | login, self._folder, self._environ)
        else:
            settings: dict[str, Any] = _PBKDF2_DEFAULTS | given
            if fault := "the chain leads back to it" if place in chain else _fault_in(settings):
                raise error("Invalid key provider", f"In {'.'.join(place)}, {fault}.", span)
            source, passphrase = settings.pop("chain", None), settings.pop("passphrase", "").encode()
            provider = Pbkdf2(alias, self._keys(source, [*chain, place]) if source else passphrase, **settings)
        if not isinstance(provider, Pbkdf2):  # A key that cannot be had stops the run now, and not at its first write.
            provider.sealing_key()
        self._providers[place] = provider
        return provider

    def _command(self, place: _Place, words: Sequence[str]) -> Command:
        return Command(".".join(place), words, self._folder, self._environ)

    def _referenced(self, attribute: Attribute, kind: str) -> tuple[_Place, dict[str, Any]]:
        """The block that the attribute names, and its arguments. One that names a key provider is not evaluated."""
        found, noun, span = references(attribute.expression), kind.replace("_", " "), attribute.expression.span
        supported = _ARGUMENTS[kind]
        # JSON writes a reference as a plain string.
        text = ".".join(map(str, (found[0].root, *found[0].steps))) if found else self._value(attribute, STRING)
        if len(place := tuple(str(text).split("."))) != 3 or place not in self._blocks or place[0] != kind:
            raise error(f"Unknown {noun}", f"This must name a {kind} block, as {kind}.TYPE.NAME does.", span)
        if place[1] not in supported:
            detail = f"hclk8s has only {', '.join(supported)}, and never falls back on plain text."
            raise error(f'The {noun} "{place[1]}" is not supported', detail, span)
        types, given = supported[place[1]], {}
        for name, each in self._blocks[place].items():
            if name not in types:
                raise error("Unsupported argument", f'hclk8s knows no "{name}" in {text}.', each.expression.span)
            if (value := self._value(each, wanted) if (wanted := types[name]) else each) is not None:
                given[name] = value
        if endpoints := self._blocks.get((*place, "endpoints")):
            given["endpoints"] = {name: self._value(each, STRING) for name, each in endpoints.items()}
        if missing := [name for name in _REQUIRED.get(place[:2], ()) if not given.get(name)]:
            raise error(f"Invalid {noun}", f"{text} needs {' and '.join(missing)}.", span)
        return place, given

    def _value(self, attribute: Attribute, wanted: Type) -> Any:
        try:
            return to_plain(convert(unmark_deep(self._values.evaluate(attribute.expression))[0], wanted))
        except ConversionError as failure:
            raise error("Invalid encryption setting", f"{failure.message}.", attribute.expression.span) from None


def _fault_in(settings: Mapping[str, Any]) -> str:
    passphrase, is_chained = settings.get("passphrase", "").encode(), "chain" in settings
    faults = {
        "passphrase and chain cannot both be set": passphrase and is_chained,
        f"the passphrase needs at least {_SHORTEST_PASSPHRASE} characters": not is_chained
        and len(passphrase) < _SHORTEST_PASSPHRASE,
        f"iterations must be at least {_FEWEST_ITERATIONS}": settings["iterations"] < _FEWEST_ITERATIONS,
        "iterations, key_length and salt_length must be whole numbers above 0": not all(
            isinstance(settings[name], int) and settings[name] > 0
            for name in ("iterations", "key_length", "salt_length")
        ),
        "hash_function must be sha256 or sha512": settings["hash_function"] not in ("sha256", "sha512"),
    }
    return next(filter(faults.get, faults), "")


def _flattened(body: Body, place: _Place) -> Iterator[tuple[_Place, Mapping[str, Attribute]]]:
    """A misspelt name is an error, since passing it over would leave the state in plain text."""
    is_definition = place[:1] in (("key_provider",), ("method",))
    blocks = _INNER_BLOCKS if place else _BLOCKS
    if is_definition:
        blocks = {"endpoints": 0} if place[1] == "aws_kms" else {}
    body = with_blocks(body, blocks)
    if not is_definition:
        for name in body.attributes.keys() - ({"method", "enforced"} if place else set()):
            detail = f'An encryption block has no "{name}" here.'
            raise error("Unsupported argument", detail, body.attributes[name].expression.span)
    for block in body.blocks:
        if blocks.get(block.type) != len(block.labels):
            detail = f'An encryption block has no such "{block.type}" here.{did_you_mean(block.type, blocks)}'
            raise error("Unsupported block", detail, block.span)
        yield from _flattened(block.body, (*place, block.type, *block.labels))
    yield place, body.attributes
