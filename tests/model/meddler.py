"""Random changes to the cluster, by people and by a program, of those for which the rules give one right result."""

from tests.model.kinds import REPLICAS, SENSITIVE
from tests.model.oracle import PEOPLE, UNKNOWN_PROGRAM, enclosing_field, is_label_or_annotation
from tests.model.paths import drop, put
from tests.model.spellings import Spelling


class Meddler:
    def __init__(self, chance, note, api, oracle, author):
        self._chance, self._note, self._api, self._oracle, self._author = chance, note, api, oracle, author
        #: The fields that were changed last time, each with its object's key.
        self.touched = set()

    def meddle(self, applied, *, keep_objects=False):
        """Change some objects of the blocks that were last applied. The author has already made the next edits."""
        self.touched = set()
        live, coming = self._oracle.live(), {block.key: block.fields for block in self._author.blocks}
        for block in self._chance.sample(applied, self._chance.randrange(len(applied))):
            manager = self._chance.choice([UNKNOWN_PROGRAM, self._chance.choice(PEOPLE), self._chance.choice(PEOPLE)])
            roll = self._chance.random()
            if roll < 0.05 and not keep_objects:
                self._note(f"someone deletes {block.name}")
                self._api.delete(live[block.key])
                self._oracle.deleted(live[block.key])
            elif roll < 0.5:
                self._add(block, live[block.key], manager)
            else:
                self._change(block, live[block.key], manager, coming.get(block.key, {}))

    def _add(self, block, found, manager):
        paths = [
            path
            for path in block.kind.additions
            if enclosing_field(block.kind, path) in (None, *block.fields) and not self._oracle.has_kept(found, path)
            # A typed block always sends the provider's default for this, so another value is drift.
            if not (block.spelling is Spelling.TYPED and path.endswith("/timeoutSeconds"))
        ]
        if paths:
            path = self._chance.choice(paths)
            value = self._author.filled(block.kind.additions[path])
            self._write(found, path, value, manager)
            self._oracle.added(found, path, value, manager)

    def _change(self, block, found, manager, coming):
        """Another value for a declared field, or none. For a port or a probe, that displaces what we declare."""

        def has_one_result(path):
            # What a program or a label's editor sets, just as the configuration drops it, may count as theirs.
            is_contested = path not in coming and (manager not in PEOPLE or is_label_or_annotation(path))
            return not (is_contested or path in block.kind.immutable or self._oracle.has_kept(found, path))

        def is_plain_drift(path, value):
            # A program's further field in a port or a container is an addition, and stays.
            is_item = manager not in PEOPLE and "env[" not in path and path.endswith("]") and isinstance(value, dict)
            adds = is_item and value.keys() - coming[path].keys()
            # Someone who makes our next edit for us leaves a pull policy that nothing shows to have been derived.
            # A program that does so owns the field from then on.
            is_our_edit = value == coming.get(path) and (path.endswith("/image") or manager not in PEOPLE)
            return not adds and not is_our_edit

        changes = [
            (path, value)
            for path, values in block.kind.choices.items()
            if path == REPLICAS or (path in block.fields and has_one_result(path))
            for value in values
            if is_plain_drift(path, value)
            # Nothing could know a value for a secret, if someone put it in a field that never held one.
            if value != block.fields.get(path) and (SENSITIVE not in str(value) or path in block.sensitive_paths)
        ]
        if changes:
            path, value = self._chance.choice(changes)
            if manager not in PEOPLE and path.endswith("/limits") and value:
                # A program's further limit would be an addition too.
                value = {name: each for name, each in value.items() if name in coming[path]}
            self._write(found, path, self._author.filled(value), manager)

    def _write(self, found, path, value, manager):
        name = found["metadata"]["name"]
        self.touched.add(((found["kind"], name), path))
        if value is None:
            self._note(f"{manager} removes {path} from {name}")
            self._api.edit(found, lambda current: drop(current, path), manager)
        else:
            self._note(f"{manager} sets {path} of {name} to {value!r}")
            self._api.edit(found, lambda current: put(current, path, value), manager)
