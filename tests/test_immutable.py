"""Our value classes behave as frozen dataclasses do."""

from dataclasses import field, replace

from hclk8s.base.immutable import immutable


@immutable()
class Login:
    name: str
    password: str = field(default="", repr=False)
    attempts: int = field(default=0, compare=False)


class Guest(Login):
    pass


def test_values_are_equal_and_hash_alike_by_their_compared_fields():
    assert Login("a", "x", 1) == Login("a", "x", 2) != Login("a", "y")
    assert len({Login("a", attempts=1), Login("a"), replace(Login("a"), name="b")}) == 2


def test_a_subclass_equals_its_own_kind_only():
    assert Guest("a") == Guest("a")
    assert Guest("a") != Login("a") != ("a", "")


def test_a_hidden_field_is_not_shown():
    assert repr(Guest("a", "secret")) == "Guest(name='a', attempts=0)"
