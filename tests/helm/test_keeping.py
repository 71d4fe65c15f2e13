"""`destroy = false` on a release. tests/language/test_keeping.py names the upstream source."""


def test_a_release_is_forgotten_and_stays_installed(shop):
    shop.release("lifecycle { destroy = false }").apply()
    assert "two objects cannot have one name" in shop.refusal(replace=("helm_release.shop",))
    assert shop.write("locals {}").apply().counts[1:] == (0, 0, 0, 1)
    assert shop.revisions == ["deployed"]
