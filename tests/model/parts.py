"""The parts of a mixed folder. Each is one block, and knows its HCL, its objects, its outputs and how it may change."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from tests.model.configuration import SECRET_PREFIX, Block, with_strings
from tests.model.kinds import CONFIG_MAP, DEPLOYMENT, SECRET
from tests.model.spellings import Expression, Spelling, expression, resource, resource_type

#: Among a field's choices: the result of the `Password`, and the output of the `Word`.
PASSWORD, WORD = "<password>", "<word>"
#: A ConfigMap that is there before the first apply, for the `Patch`.
PATCHED = "patched"
TEAM_MODULE = """
variable "name" {}
variable "namespace" {}
variable "size" {}

resource "kubernetes_config_map_v1" "this" {
  metadata {
    name      = var.name
    namespace = var.namespace
  }
  data = { size = var.size }
}

output "size" { value = kubernetes_config_map_v1.this.data.size }
"""


@dataclass(eq=False)
class Part:
    label: str

    @property
    def address(self):
        return f"{self.type}.{self.label}"

    def hcl(self, namespace):
        header = f'module "{self.label}"' if self.type == "module" else f'resource "{self.type}" "{self.label}"'
        lines = (f"  {line}\n" for line in self._lines(namespace))
        return f"{header} {{\n{''.join(lines)}}}\n"

    def objects(self, namespace):
        """What it puts in the cluster, as blocks for the oracle."""
        return []

    def outputs(self, live):
        """For each of some expressions, the value that it must have while the cluster holds those objects."""
        return {}


@dataclass(eq=False)
class Object(Part):
    """A typed resource or a manifest."""

    block: Block
    is_server_side: bool = False

    @property
    def type(self):
        return resource_type(self.block.spelling, self.block.kind.name)

    @property
    def is_blanked_manifest(self):
        is_sensitive = self.block.kind.name == SECRET.name or self.block.sensitive_paths
        return self.block.spelling is not Spelling.TYPED and (is_sensitive or PASSWORD in str(self.block.fields))

    def hcl(self, namespace):
        api_object = self.block.api_object(namespace, lambda _path, value: with_strings(value, _referred_to))
        more = ["server_side_apply = true"] if self.is_server_side else []
        return resource(self.block.spelling, self.label, api_object, *more)

    def objects(self, namespace):
        return [replace(self.block, label=self.label)]

    def outputs(self, live):
        if self.is_blanked_manifest:  # The update that a peer may plan for it would make an output unknown.
            return {}
        metadata = live.get(self.block.key, {}).get("metadata", {})
        attribute, key = {
            Spelling.TYPED: ("metadata[0].uid", "uid"),
            Spelling.MANIFEST: ("object.metadata.name", "name"),
            Spelling.KUBECTL: ("live_uid", "uid"),
        }[self.block.spelling]
        return {f"{self.address}.{attribute}": metadata.get(key)}

    def change(self, chance, filled):
        fields, kind = self.block.fields, self.block.kind
        edits = [
            (path, value)
            for path, values in kind.choices.items()
            for value in values
            if path not in kind.immutable and value != fields.get(path)
        ]
        path, value = chance.choice(edits)
        if value is None:
            del fields[path]
            return f"drop {path}"
        fields[path] = filled(value)
        return f"set {path} to {fields[path]!r}"


def _referred_to(text):
    if text.startswith(SECRET_PREFIX):
        return Expression(f'var.secrets["{text.removeprefix(SECRET_PREFIX)}"]')
    return {PASSWORD: Expression("local.password"), WORD: Expression("local.word")}.get(text, text)


@dataclass(eq=False)
class Password(Part):
    type = "random_password"
    rotations: int = 0

    def _lines(self, namespace):
        return ["length = 24", "special = false", f"keepers = {{ rotations = {self.rotations} }}"]

    def change(self, chance, filled):
        self.rotations += 1
        return "rotate"


@dataclass(eq=False)
class Word(Part):
    """Whatever refers to it is unknown at plan when it changes."""

    type = "terraform_data"
    number: int = 0
    replacements: int = 0

    @property
    def text(self):
        return f"word-{self.number}"

    def _lines(self, namespace):
        return [f'input = "{self.text}"', f"triggers_replace = [{self.replacements}]"]

    def outputs(self, live):
        return {f"{self.address}.output": self.text}

    def change(self, chance, filled):
        if chance.random() < 0.3:
            self.replacements += 1
            return "replace"
        self.number += 1
        return f"set the input to {self.text}"


@dataclass(eq=False)
class File(Part):
    type = "local_file"
    path: Path
    number: int = 0

    @property
    def text(self):
        return f"text {self.number}"

    def _lines(self, namespace):
        return [f"filename = {expression(str(self.path))}", f'content = "{self.text}"']

    def outputs(self, live):
        return {f"{self.address}.content": self.text}

    def change(self, chance, filled):
        self.number += 1
        return f"write {self.text!r}"


@dataclass(eq=False)
class Teams(Part):
    """A module with `for_each`."""

    type = "module"
    prefix: str
    sizes: dict = field(default_factory=lambda: {"red": "1", "blue": "2"})

    def _lines(self, namespace):
        return [
            'source = "./team"',
            f"for_each = {expression(self.sizes)}",
            f'name = "{self.prefix}-${{each.key}}"',
            f'namespace = "{namespace}"',
            "size = each.value",
        ]

    def objects(self, namespace):
        return [
            _implied(CONFIG_MAP, self.address, f"{self.prefix}-{team}", {"data/size": size}, Spelling.TYPED)
            for team, size in self.sizes.items()
        ]

    def outputs(self, live):
        return {f"{{ for key, team in {self.address} : key => team.size }}": self.sizes}

    def change(self, chance, filled):
        return _change_key(self.sizes, chance, {"red": ["1", "2"], "blue": [None, "2", "3"], "green": [None, "1"]})


@dataclass(eq=False)
class Release(Part):
    type = "helm_release"
    name: str
    values: dict = field(default_factory=lambda: {"image": "web:1", "note": "a"})

    def _lines(self, namespace):
        return [
            f'name = "{self.name}"',
            f'namespace = "{namespace}"',
            f"chart = {expression(str(Path(__file__).with_name('chart')))}",
            f"values = [yamlencode({expression(self.values)})]",
            "wait = false",
            "disable_openapi_validation = true",
        ]

    def objects(self, namespace):
        owner = {"meta.helm.sh/release-name": self.name, "meta.helm.sh/release-namespace": namespace}
        marks = {"metadata/labels": {"app.kubernetes.io/managed-by": "Helm"}, "metadata/annotations": owner}
        spec = {
            "spec/paused": True,
            "spec/selector/matchLabels/app": "web",
            "spec/template/metadata/labels/app": "web",
            "spec/template/spec/containers[app]/image": self.values["image"],
        }
        objects = [_implied(DEPLOYMENT, self.address, self.name, marks | spec)]
        if "note" in self.values:
            objects.append(_implied(CONFIG_MAP, self.address, self.name, marks | {"data/note": self.values["note"]}))
        return objects

    def outputs(self, live):
        return {f"{self.address}.status": "deployed"}

    def change(self, chance, filled):
        return _change_key(self.values, chance, {"image": ["web:1", "web:2", "web:3"], "note": [None, "a", "b"]})


#: For each type of patch: its argument, the place that it writes to, and the lines that name the object's kind.
PATCHES = {
    "kubernetes_config_map_v1_data": ("data", "data", []),
    "kubernetes_labels": ("labels", "metadata/labels", ['api_version = "v1"', 'kind = "ConfigMap"']),
    "kubernetes_annotations": ("annotations", "metadata/annotations", ['api_version = "v1"', 'kind = "ConfigMap"']),
}


@dataclass(eq=False)
class Patch(Part):
    type: str
    values: dict = field(default_factory=lambda: {"a": "1", "b": "1"})

    def _lines(self, namespace):
        argument, _, kind = PATCHES[self.type]
        metadata = ["metadata {", f'  name = "{PATCHED}"', f'  namespace = "{namespace}"', "}"]
        return [*kind, *metadata, f"{argument} = {expression(self.values)}"]

    def change(self, chance, filled):
        return _change_key(self.values, chance, {"a": ["1", "2"], "b": [None, "1", "2"], "c": [None, "1"]})


def patched_object(patch=None):
    """What the patch's target holds with that patch, or with none."""
    fields = {"data/theirs": "x", "metadata/labels/theirs": "x", "metadata/annotations/theirs": "x"}
    if patch:
        fields |= {f"{PATCHES[patch.type][1]}/{key}": value for key, value in patch.values.items()}
    return _implied(CONFIG_MAP, "the patch", PATCHED, fields)


def _change_key(mapping, chance, choices):
    edits = [(key, value) for key, values in choices.items() for value in values if value != mapping.get(key)]
    key, value = chance.choice(edits)
    if value is None:
        del mapping[key]
        return f"drop {key}"
    mapping[key] = value
    return f"set {key} to {value}"


def _implied(kind, origin, name, fields, spelling=Spelling.MANIFEST):
    """An object that no block of the root module spells out."""
    return Block(replace(kind, choices=dict.fromkeys(fields), immutable=()), spelling, f"({origin})", name, fields)
