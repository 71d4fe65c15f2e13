"""A folder with every sort of resource, and random edits to it that the real providers can apply and settle."""

import itertools
import json
import re
from dataclasses import replace

from tests.model.configuration import SECRET_PREFIX, Block, with_strings
from tests.model.kinds import CLAIM, CONFIG_MAP, DEPLOYMENT, KINDS, REPLICAS, SECRET, SENSITIVE, SERVICE
from tests.model.parts import (
    PASSWORD,
    PATCHES,
    TEAM_MODULE,
    WORD,
    File,
    Object,
    Password,
    Patch,
    Release,
    Teams,
    Word,
    patched_object,
)
from tests.model.peers import PLUGINS
from tests.model.spellings import Spelling

_APP = "spec/template/spec/containers[app]"
#: Further values for some fields, which refer to other resources.
_REFERENCES = {
    "data/a": [WORD],
    "stringData/password": [PASSWORD],
    f"{_APP}/env[MODE]": [{"value": WORD}],
    f"{_APP}/env[TOKEN]": [{"value": PASSWORD}],
}
#: By spelling: the values that take the place of a field's usual ones, since the real provider cannot settle those.
_NARROWED = {
    Spelling.TYPED: {
        # The provider never reads "paused" back. With no replicas, no pod is made either.
        "spec/paused": [None],
        REPLICAS: [0],
        # It keeps the old value of each of these if none is given.
        "spec/strategy": [{"type": "Recreate"}, {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "50%"}}],
        f"{_APP}/resources/limits": [{"cpu": "0.5"}, {"cpu": "1", "memory": "1024Mi"}],
        "spec/ports[http]": [{"port": port, "targetPort": target} for port in (80, 81) for target in (80, 8080)],
    },
    Spelling.MANIFEST: {
        # A quantity that the server respells is an inconsistent result.
        f"{_APP}/resources/limits": [None, {"cpu": "500m"}, {"cpu": "1", "memory": "1Gi"}],
    },
    Spelling.KUBECTL: {},
}
_NARROWED_FOR_ALL = {
    # The pull policy that the server derives from ":latest" outlives that tag.
    f"{_APP}/image": ["web:1", "web:2", "web:3"],
    # Whether a dropped count stays or returns to 1 depends on the provider.
    REPLICAS: [0, 2, 3],
}
#: By spelling: the fields that stay as they were created, since the real provider fails to change them.
_SET_ONCE = {
    # It expects each default that followed from the old value to stay, and no new one to appear.
    Spelling.MANIFEST: ("spec/type", "spec/sessionAffinity", "spec/strategy", f"{_APP}/livenessProbe"),
    Spelling.TYPED: (),
    # A server-side apply never removes a key that was given as stringData.
    Spelling.KUBECTL: ("stringData/token",),
}
REQUIRED_PROVIDERS = "".join(
    ["terraform {\n  required_providers {\n"]
    + [f'    {name} = {{ source = "hashicorp/{name}" }}\n' for name in PLUGINS]
    + ["  }\n}\n"]
)
_PREAMBLE = 'variable "secrets" {\n  type      = map(string)\n  sensitive = true\n}\n'


def _as_the_provider_allows(kind, spelling):
    narrowed = _NARROWED_FOR_ALL | _NARROWED[spelling]
    # In a kubernetes_manifest, the provider plans the old value in place of an unknown one, and then fails.
    references = {} if spelling is Spelling.MANIFEST else _REFERENCES
    choices = {path: [*narrowed.get(path, values), *references.get(path, ())] for path, values in kind.choices.items()}
    return replace(kind, choices=choices, immutable=kind.immutable + _SET_ONCE[spelling])


class Mixed:
    """Each edit is told to `note`, in words. Local files go to the folder `files`."""

    def __init__(self, chance, note, namespace, files):
        self._chance, self._note, self._namespace, self._files = chance, note, namespace, files
        self._numbers, self._moves = itertools.count(1), []
        self.password, self._word = Password(self._new("b")), Word(self._new("b"))
        self.parts = [self.password, self._word]
        for kind in KINDS:
            self._add_object(kind, Spelling.TYPED)
        # So that a rotation always shows in the cluster.
        self._first(Object, lambda each: each.block.kind.name == SECRET.name).block.fields["stringData/password"] = (
            PASSWORD
        )
        self._add_object(DEPLOYMENT, Spelling.MANIFEST)
        self._add_object(spelling=Spelling.MANIFEST)
        for is_server_side in (False, True):
            self._add_object(spelling=Spelling.KUBECTL, is_server_side=is_server_side)
        for sort in (File, Teams, Patch):
            self._add(sort)

    @property
    def release(self):
        return self._first(Release)

    @property
    def files(self):
        return {each.path.name: each.text for each in self.parts if isinstance(each, File)}

    @property
    def modules(self):
        return [each.label for each in self.parts if isinstance(each, Teams)]

    @property
    def blanked_manifests(self):
        return {each.address for each in self.parts if isinstance(each, Object) and each.is_blanked_manifest}

    def objects(self, password):
        """A block for each object that the cluster must hold, with references resolved."""

        def resolved(text):
            return {PASSWORD: password, WORD: self._word.text}.get(text, text)

        blocks = [block for part in self.parts for block in part.objects(self._namespace)]
        blocks.append(patched_object(self._first(Patch)))
        return [replace(block, fields=with_strings(block.fields, resolved)) for block in blocks]

    def outputs(self, live):
        """The value of each output but the password."""
        return {part.label: value for part in self.parts for value in part.outputs(live).values()}

    def write(self, folder, backend):
        references = f"password = {self.password.address}.result\n  word = {self._word.address}.output"
        blocks = [REQUIRED_PROVIDERS, backend, _PREAMBLE, f"locals {{\n  {references}\n}}\n"]
        blocks += [part.hcl(self._namespace) for part in self.parts]
        blocks += [f"moved {{\n  from = {old}\n  to   = {new}\n}}\n" for old, new in self._moves]
        blocks += [f'output "{part.label}" {{ value = {each} }}\n' for part in self.parts for each in part.outputs({})]
        blocks.append('output "password" {\n  value     = local.password\n  sensitive = true\n}\n')
        secrets = {found[1]: found[0] for found in re.finditer(rf"{SECRET_PREFIX}(\d+)", repr(self.parts))}
        (folder / "team").mkdir(exist_ok=True)
        (folder / "team" / "main.tf").write_text(TEAM_MODULE)
        (folder / "main.tf").write_text("\n".join(blocks))
        (folder / "terraform.tfvars.json").write_text(json.dumps({"secrets": secrets}))

    def add_release(self):
        self._add(Release)

    def edit(self, *, hold=()):
        """Change most parts in some way, but none of the sorts in `hold`."""
        before, removed = [each for each in self.parts if not isinstance(each, hold)], set()
        weights = {self._change: 10, self._move: 2, self._rename_object: 1, self._remove: 1.5}
        for edit in self._chance.choices(list(weights), list(weights.values()), k=len(before)):
            part = self._chance.choice(before)
            if part in self.parts:
                edit(part)
            if part not in self.parts:
                removed.add(type(part))
        # Two patches of one object, one coming and one going, would race.
        for sort in (File, Teams, Patch, Release):
            if sort not in (*hold, *removed) and not self._first(sort) and self._chance.random() < 0.7:
                self._add(sort)
        self._add_object()

    def remove_objects_except(self, kept):
        """Remove some of the objects that are not among those parts."""
        for part in [each for each in self.parts if isinstance(each, Object) and each not in kept]:
            if self._chance.random() < 0.4:
                self._remove(part)

    def _first(self, sort, test=lambda _part: True):
        return next((each for each in self.parts if isinstance(each, sort) and test(each)), None)

    def _new(self, prefix):
        return f"{prefix}{next(self._numbers):04}"

    def _filled(self, value):
        return with_strings(value, lambda text: self._new(SECRET_PREFIX) if text == SENSITIVE else text)

    def _add(self, sort):
        argument = {
            File: self._files / self._new("f"),
            Teams: self._new("t"),
            Release: self._new("r"),
            Patch: self._chance.choice(list(PATCHES)),
        }[sort]
        self.parts.append(sort(self._new("b"), argument))
        self._note(f"add {self.parts[-1].address}")

    def _add_object(self, kind=None, spelling=None, is_server_side=None):
        kind = kind or self._chance.choice([CONFIG_MAP, SECRET, DEPLOYMENT, DEPLOYMENT, SERVICE, CLAIM])
        spelling = spelling or self._chance.choice(list(Spelling))
        if is_server_side is None:
            is_server_side = spelling is Spelling.KUBECTL and self._chance.random() < 0.5
        kind = _as_the_provider_allows(kind, spelling)
        if is_server_side:  # The provider leaves the default rollingUpdate in place, and so cannot turn to Recreate.
            kind = replace(kind, immutable=(*kind.immutable, "spec/strategy"))
        drawn = {path: self._filled(self._chance.choice(values)) for path, values in kind.choices.items()}
        fields = {path: value for path, value in drawn.items() if value is not None}
        part = Object(self._new("b"), Block(kind, spelling, "", self._new("o"), fields), is_server_side)
        self.parts.append(part)
        how = ", server-side" if is_server_side else ""
        self._note(f"add {part.address}{how}, {kind.name} {part.block.name}: {fields}")

    def _change(self, part):
        self._note(f"{part.address}: {part.change(self._chance, self._filled)}")

    def _move(self, part):
        old, part.label = part.address, self._new("b")
        self._moves.append((old, part.address))
        self._note(f"{old} moves to {part.address}")

    def _rename_object(self, part):
        """A claim's new name needs -replace, and the name of a kubectl_manifest may be unknown at plan."""
        if isinstance(part, Object) and not part.block.kind.holds_data and part.block.spelling is not Spelling.KUBECTL:
            part.block.name = self._new("o")
            self._note(f"{part.address}: rename the object to {part.block.name}")

    def _remove(self, part):
        if part not in (self.password, self._word):
            self.parts.remove(part)
            self._note(f"remove {part.address}")
