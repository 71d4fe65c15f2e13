"""What a rehearsal has put in place of the things that it cannot have."""

from enum import Enum, auto
from typing import NamedTuple


class Pretended(Enum):
    """The parts of a rehearsal's verdict, in order."""

    #: A block whose values are made up.
    MOCKED = auto()
    #: A variable, a file or the result of an expression.
    MADE_UP = auto()
    #: A namespace, kind, class or object that the real cluster must have already, or the real run would fail.
    EXPECTED = auto()
    #: What a hook, an operator or another program would have made or done, had any container run.
    SUPPLIED = auto()
    #: A provisioner, an action, a wait or a rule.
    SKIPPED = auto()
    #: A block whose pods would never start. Nothing waits for them, so its step passes.
    STUCK = auto()


class Pretence(NamedTuple):
    how: Pretended
    #: Such as `Secret shop/db` or `var.region`. It holds no secret.
    subject: str
    #: A few words that follow it, such as `for helm_release.web`.
    remark: str = ""
