"""The gate's facts for a test, which names only those that matter to it."""

from hclk8s.base.structs import replace
from hclk8s.engine.gate.facts import NO_TIES, Contents, Loss, Stake


def loss(record, name="it", *, stake=Stake.NOTHING, keep_on_destroy=False, **ties):
    return Loss(record, Contents(name=name, stake=stake, keep_on_destroy=keep_on_destroy), replace(NO_TIES, **ties))
