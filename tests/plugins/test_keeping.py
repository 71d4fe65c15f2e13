"""`destroy = false` on a plugin's resources. tests/language/test_keeping.py names the upstream source."""

from tests.plugins.test_lifecycle import thing


def test_a_replaced_or_destroyed_object_stays_and_the_destroy_says_so(fake, offline_cli):
    fake.write(thing(body="lifecycle { destroy = false }")).settle()
    assert fake.edit('name = "a"', 'name = "b"').settle().counts[1:] == (1, 0, 0, 1)
    assert [each.skip_destroy for each in fake.records.values()] == [True]
    done = offline_cli(fake.path, "destroy", "-auto-approve")
    assert (done.code, fake.records) == (1, {})
    assert "left behind forgotten instances" in done.err
    fake.edit('name = "b"', 'name = "c"').settle()
    offline_cli(fake.path, "plan", "-destroy", "-out=saved").checked()
    offline_cli(fake.path, "apply", "-suppress-forget-errors", "saved").checked()
    assert (set(fake.things), fake.records) == ({"a", "b", "c"}, {})
