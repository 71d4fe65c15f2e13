"""Random edits to a configuration."""

import itertools

from tests.model.configuration import NAME, SECRET_PREFIX, Block, with_strings
from tests.model.kinds import CLAIM, DEPLOYMENT, KINDS, SENSITIVE, SERVICE
from tests.model.spellings import Spelling

#: Kinds with more fields come up more often.
_WEIGHTED_KINDS = (*KINDS, DEPLOYMENT, DEPLOYMENT, SERVICE)


class Author:
    """Each edit is told to `note`, in words."""

    def __init__(self, chance, note):
        self._chance, self._note, self._numbers = chance, note, itertools.count(1)
        self.blocks, self.tick, self._held = [], 0, ()
        for kind in _WEIGHTED_KINDS:
            self._add_block(kind)

    def edit(self, *, keep_objects=False, hold=()):
        """Change most blocks in some way.

        With `keep_objects`, no object is made or deleted. The fields in `hold`, each with its object's key, stay.
        """
        self._held = hold
        weights = {self._set_field: 12, self._drop_field: 6, self._toggle_late: 4, self._rename_block: 2}
        weights[self._respell] = 1
        if not keep_objects:
            weights |= {self._rename_object: 1, self._swap_block: 1, self._set_immutable_field: 1}
        for change in self._chance.choices(list(weights), list(weights.values()), k=2 * len(self.blocks)):
            change(self._chance.choice(self.blocks))
        if self._chance.random() < 0.7:
            self.tick += 1
            self._note("the late values become unknown")

    def rename_claim(self):
        """The renamed block, if there is a claim."""
        claim = next((block for block in self.blocks if block.kind is CLAIM), None)
        if claim:
            claim.late = set()
            self._give_new_name(claim)
        return claim

    def filled(self, value):
        """The value, with a new secret wherever it asks for one."""
        return with_strings(value, lambda text: self._new(SECRET_PREFIX) if text == SENSITIVE else text)

    def _new(self, prefix):
        return f"{prefix}{next(self._numbers):04}"

    def _add_block(self, kind):
        drawn = {path: self.filled(self._chance.choice(values)) for path, values in kind.choices.items()}
        fields = {path: value for path, value in drawn.items() if value is not None}
        block = Block(kind, self._chance.choice(list(Spelling)), self._new("b"), self._new("o"), fields)
        self.blocks.append(block)
        self._note(f"add {block.address}, {kind.name} {block.name}: {fields}")

    def _swap_block(self, block):
        self.blocks.remove(block)
        self._note(f"drop {block.address}")
        self._add_block(self._chance.choice(_WEIGHTED_KINDS))

    def _set_field(self, block):
        self._set_one_of(block, [path for path in block.kind.choices if path not in block.kind.immutable])

    def _set_immutable_field(self, block):
        self._set_one_of(block, block.kind.immutable)

    def _set_one_of(self, block, paths):
        choices = block.kind.choices
        if edits := [(path, value) for path in paths for value in choices[path] if value != block.fields.get(path)]:
            self._set(block, *self._chance.choice(edits))

    def _drop_field(self, block):
        kind = block.kind
        if paths := [path for path in block.fields if None in kind.choices[path] and path not in kind.immutable]:
            self._set(block, self._chance.choice(paths), None)

    def _set(self, block, path, value):
        if (block.key, path) in self._held:
            return
        if value is None:
            del block.fields[path]
            self._note(f"{block.address}: drop {path}")
        else:
            block.fields[path] = self.filled(value)
            self._note(f"{block.address}: set {path} to {block.fields[path]!r}")

    def _toggle_late(self, block):
        block.late ^= {self._chance.choice([NAME, self._chance.choice(list(block.fields) or [NAME])])}
        self._note(f"{block.address}: the late fields are {sorted(block.late)}")

    def _rename_block(self, block):
        old, block.label = block.address, self._new("b")
        self._note(f"{old} becomes {block.address}")

    def _respell(self, block):
        old = block.address
        block.spelling = self._chance.choice([each for each in Spelling if each is not block.spelling])
        self._note(f"{old} becomes {block.address}")

    def _rename_object(self, block):
        if not block.kind.holds_data:
            self._give_new_name(block)

    def _give_new_name(self, block):
        block.name = self._new("o")
        self._note(f"{block.address}: rename the object to {block.name}")
