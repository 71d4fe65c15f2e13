"""What stands in a Secret's block for its values, which no generated file holds."""

from __future__ import annotations

import base64
import binascii
from collections.abc import Callable, Mapping
from typing import NamedTuple

from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.values import nfc
from hclk8s.hcl.writer import Comment, Item, NewAttribute, NewBlock, Raw
from hclk8s.mapping.objects import Identity


class SecretVariable(NamedTuple):
    name: str
    key: str
    #: What the variable must be set to: the text, or base64 where no string could hold the bytes.
    value: str
    binary: bool


def secret_variables(secret: Identity, data: Mapping[str, str], name_for: Callable[[str], str]) -> list[SecretVariable]:
    variables = []
    for key, encoded in data.items():
        try:
            content = base64.b64decode(encoded, validate=True)
        except (binascii.Error, ValueError):
            detail = f'In {secret}, "{key}" is not base64. Plain text belongs under stringData.'
            raise error("Invalid Secret", detail) from None
        text = content.decode(errors="replace")
        binary = "\0" in text or nfc(text).encode() != content
        variables.append(SecretVariable(name_for(f"{secret.name}_{key}"), key, encoded if binary else text, binary))
    return variables


def variable_block(secret: Identity, variable: SecretVariable) -> NewBlock:
    description = f"The key {variable.key} of {secret}{', in base64' if variable.binary else ''}."
    attributes = {"description": description, "type": Raw("string"), "sensitive": True}
    return NewBlock("variable", (variable.name,), [NewAttribute(*each) for each in attributes.items()])


def typed_data(variables: list[SecretVariable]) -> dict[str, dict[str, Raw]]:
    arguments: dict[str, dict[str, Raw]] = {}
    for each in variables:
        arguments.setdefault("binary_data" if each.binary else "data", {})[each.key] = Raw(f"var.{each.name}")
    return arguments


def manifest_data(variables: list[SecretVariable]) -> dict[str, Raw]:
    return {
        each.key: Raw(f"var.{each.name}" if each.binary else f"base64encode(var.{each.name})") for each in variables
    }


def ignoring(arguments: list[str], keys: list[str]) -> list[Item]:
    """A lifecycle block that leaves the live values alone, and how to stop doing so."""
    advice = (
        f"The values stay in the cluster, under the keys: {', '.join(keys)}.\n"
        f"To manage them here, set {arguments[0]} from sensitive variables and remove ignore_changes."
    )
    return [NewBlock("lifecycle", (), [Comment(advice), NewAttribute("ignore_changes", list(map(Raw, arguments)))])]
