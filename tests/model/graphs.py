"""Random graphs of `terraform_data` and modules, and random edits to them."""

from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import count

#: A block's `count` or `for_each`, with the keys that it gives.
REPETITIONS = {
    "": [""],
    "count = 0": [],
    "count = 1": ["[0]"],
    "count = 2": ["[0]", "[1]"],
    'for_each = toset(["x", "y"])': ['["x"]', '["y"]'],
    'for_each = toset(["y", "z"])': ['["y"]', '["z"]'],
}
#: How a block uses another. A trigger on an `output` is unknown whenever that block's `input` changes.
LINKS = ("input", "input", "depends_on", "depends_on", "trigger on id", "trigger on output")


@dataclass(eq=False)
class Block:
    """A resource, or the call of a module if it has a `body`."""

    name: str
    repetition: str
    creates_first: bool
    body: "Module | None"
    uses: dict["Block", str] = field(default_factory=dict)
    #: Whether it uses its module's variable, and whether its module's output uses it.
    takes: bool = False
    gives: bool = False
    updates: int = 0
    replacements: int = 0

    @property
    def address(self):
        return f"module.{self.name}" if self.body else f"terraform_data.{self.name}"

    def value(self, attribute):
        attribute = "given" if self.body else attribute
        if self.repetition:
            return f"[for each in {self.address} : each.{attribute}]"
        return f"{self.address}.{attribute}"

    def text(self):
        def used(link, attribute):
            return [each.value(attribute) for each, how in self.uses.items() if how == link]

        inputs = [str(self.updates), *used("input", "id"), *(["var.taken"] if self.takes else [])]
        triggers = [str(self.replacements), *used("trigger on id", "id"), *used("trigger on output", "output")]
        lines = [
            self.repetition,
            f"depends_on = {listed(each.address for each, how in self.uses.items() if how == 'depends_on')}",
        ]
        if self.body:
            lines += [f'source = "./{self.body.folder}"', f"taken = {listed([*inputs, *triggers])}"]
        else:
            lines += [f"input = {listed(inputs)}", f"triggers_replace = {listed(triggers)}"]
            lines.append(f"lifecycle {{ create_before_destroy = {str(self.creates_first).lower()} }}")
        head = f'module "{self.name}"' if self.body else f'resource "terraform_data" "{self.name}"'
        return "\n  ".join([head + " {", *filter(None, lines)]) + "\n}\n"


@dataclass(eq=False)
class Module:
    folder: str
    blocks: list[Block] = field(default_factory=list)
    moves: list[tuple[str, str]] = field(default_factory=list)

    def tree(self):
        yield self
        for block in self.blocks:
            if block.body:
                yield from block.body.tree()

    def write(self, path):
        path.mkdir(exist_ok=True)
        parts = [each.text() for each in self.blocks]
        parts += [f"moved {{\n  from = {old}\n  to = {new}\n}}\n" for old, new in self.moves]
        if self.folder:
            given = listed(each.value("id") for each in self.blocks if each.gives)
            parts.append(f'variable "taken" {{}}\noutput "given" {{ value = {given} }}\n')
        (path / "main.tf").write_text("".join(parts))
        for block in self.blocks:
            if block.body:
                block.body.write(path / block.body.folder)

    def addresses(self):
        """All that `-target` can name: blocks and their instances, in every instance of a module."""
        for block in self.blocks:
            instances = [block.address + key for key in REPETITIONS[block.repetition]]
            yield from instances
            if instances and block.repetition:
                yield block.address
            if block.body:
                yield from (f"{outer}.{inner}" for outer in instances for inner in block.body.addresses())


def listed(items):
    return f"[{', '.join(items)}]"


class RandomGraph:
    def __init__(self, chance):
        self._chance, self._numbers = chance, count()
        self._share_creating_first = chance.choice([0, 0.15, 0.3])
        self.root = Module("")
        self._fill(self.root, chance.randint(5, 8), depth=0)

    def edit(self):
        chance = self._chance
        edits = [self._remove, self._remove, self._replace, self._replace, self._replace, self._update, self._update]
        edits += [self._rename, self._link, self._link, self._unlink, self._reverse]
        # Given both at once, we keep the instance that `count` renumbers, and OpenTofu replaces it.
        edits += [self._add, self._switch_order, *[chance.choice([self._move, self._repeat])] * 2]
        for _ in range(chance.randint(3, 8)):
            if places := [(module, block) for module in self.root.tree() for block in module.blocks]:
                chance.choice(edits)(*chance.choice(places))

    def _name(self):
        return f"b{next(self._numbers)}"

    def _repetition(self):
        return "" if self._chance.random() < 0.6 else self._chance.choice(list(REPETITIONS))

    def _fill(self, module, size, depth):
        chance = self._chance
        for _ in range(size):
            name = self._name()
            body = Module(name) if depth < 2 and chance.random() < 0.15 else None
            block = Block(name, self._repetition(), chance.random() < self._share_creating_first, body)
            block.takes, block.gives = bool(module.folder) and chance.random() < 0.5, chance.random() < 0.5
            for other in chance.sample(module.blocks, min(len(module.blocks), chance.choice([0, 1, 1, 2]))):
                block.uses[other] = chance.choice(LINKS)
            module.blocks.append(block)
            if body:
                self._fill(body, chance.randint(2, 3), depth + 1)

    def _use(self, module, user, used):
        """Add the link, unless it would close a cycle."""
        user.uses[used] = self._chance.choice(LINKS)
        try:
            TopologicalSorter({each: each.uses for each in module.blocks}).prepare()
        except CycleError:
            del user.uses[used]

    def _add(self, module, block):
        self._fill(module, 1, depth=2)
        self._use(module, block, module.blocks[-1])

    def _remove(self, module, block):
        module.blocks.remove(block)
        for other in module.blocks:
            other.uses.pop(block, None)

    def _replace(self, _module, block):
        block.replacements += 1

    def _update(self, _module, block):
        block.updates += 1

    def _rename(self, _module, block):
        block.name = self._name()

    def _move(self, module, block):
        old, block.name = block.address, self._name()
        module.moves.append((old, block.address))

    def _link(self, module, block):
        self._use(module, block, self._chance.choice(module.blocks))

    def _unlink(self, _module, block):
        if block.uses:
            del block.uses[self._chance.choice(list(block.uses))]

    def _reverse(self, module, block):
        if block.uses:
            other = self._chance.choice(list(block.uses))
            del block.uses[other]
            self._use(module, other, block)

    def _repeat(self, _module, block):
        block.repetition = self._chance.choice(list(REPETITIONS))

    def _switch_order(self, _module, block):
        block.creates_first = not block.creates_first
