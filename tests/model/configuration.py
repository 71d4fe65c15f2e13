"""The blocks that a history edits, and the files that say the same in HCL."""

import base64
import json
from dataclasses import dataclass, field

from tests.model.kinds import Kind
from tests.model.paths import put
from tests.model.spellings import Expression, Spelling, expression, resource, resource_type

NAME = "metadata/name"
#: Every sensitive value begins so, and nothing else does.
SECRET_PREFIX = "hunter-no"
#: The prefix is a whole number of base64 groups, so every secret's encoding begins alike too.
SIGNS_OF_A_SECRET = (SECRET_PREFIX, base64.b64encode(SECRET_PREFIX.encode()).decode())


@dataclass
class Block:
    kind: Kind
    spelling: Spelling
    label: str
    name: str
    fields: dict
    #: The paths whose strings come through `terraform_data`, and so are unknown at plan whenever that changes.
    late: set = field(default_factory=set)

    @property
    def address(self):
        return f"{resource_type(self.spelling, self.kind.name)}.{self.label}"

    @property
    def key(self):
        return self.kind.name, self.name

    @property
    def identity(self):
        """While this stays the same, nothing calls for a new object."""
        return *self.key, json.dumps([self.fields.get(path) for path in self.kind.immutable])

    @property
    def sensitive_paths(self):
        return {path for path, value in self.fields.items() if SECRET_PREFIX in str(value)}

    def api_object(self, namespace, spell=lambda _path, value: value):
        api_object = {"apiVersion": self.kind.api_version, "kind": self.kind.name, "metadata": {"namespace": namespace}}
        declared = {path: self.fields[path] for path in self.kind.choices if path in self.fields}
        for path, value in {NAME: self.name, **declared}.items():
            put(api_object, path, spell(path, value))
        return api_object


def with_strings(value, change):
    """The value, with `change` applied to each string in it."""
    if isinstance(value, dict):
        return {key: with_strings(each, change) for key, each in value.items()}
    if isinstance(value, list):
        return [with_strings(each, change) for each in value]
    return change(value) if isinstance(value, str) else value


def write_configuration(folder, namespace, blocks, tick):
    """A new `tick` makes every late value unknown, though it comes out as it was."""
    secrets, late = {}, {}

    def spelt(text, is_late):
        if text.startswith(SECRET_PREFIX):
            key = text.removeprefix(SECRET_PREFIX)
            secrets[key] = text
            return Expression(f'var.secrets["{key}"]')
        if is_late:
            late[text] = text
            return Expression(f'terraform_data.late.output.values["{text}"]')
        return text

    def written(block):
        def spell(path, value):
            return with_strings(value, lambda text: spelt(text, path in block.late))

        return resource(block.spelling, block.label, block.api_object(namespace, spell))

    parts = [
        'variable "secrets" {\n  type      = map(string)\n  sensitive = true\n}\n',
        *map(written, blocks),
        f'resource "terraform_data" "late" {{\n  input = {expression({"tick": tick, "values": late})}\n}}\n',
    ]
    (folder / "main.tf").write_text("\n".join(parts))
    (folder / "terraform.tfvars.json").write_text(json.dumps({"secrets": secrets}))
