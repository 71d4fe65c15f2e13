import pytest

from hclk8s.config.sources import parse_source, same_source
from hclk8s.config.versions import newest_allowed


@pytest.mark.parametrize(
    ("written", "recorded"),
    [
        ("acme/app/kubernetes//modules/a", "registry.terraform.io/acme/app/kubernetes//modules/a"),
        ("acme/app/kubernetes", "registry.opentofu.org/acme/app/kubernetes"),
        ("github.com/acme/app", "git::https://github.com/acme/app.git"),
        ("github.com/acme/app/a/b?ref=v1", "git::https://github.com/acme/app.git//a/b?ref=v1"),
        ("github.com/acme/app.git//a?ref=v1", "git::https://github.com/acme/app.git//a?ref=v1"),
        ("git@example.test:acme/app.git//a?ref=x/y", "git::ssh://git@example.test/acme/app.git//a?ref=x%2Fy"),
    ],
)
def test_a_source_is_known_in_the_form_that_terraform_records(written, recorded):
    assert same_source(parse_source(written), parse_source(recorded))
    assert not same_source(parse_source(written.replace("app", "other")), parse_source(recorded))


@pytest.mark.parametrize(
    ("constraint", "chosen"),
    [
        ("", "2.0.0"),
        ("~> 1.2", "1.10.0"),
        ("~> 1.2.0", "1.2.5"),
        (">= 1.0, < 2, != 1.10.0", "1.2.5"),
        ("v1.2", "1.2.0"),
        ("3.0.0-rc.1", "3.0.0-rc.1"),
        ("> 2.0.0", None),
    ],
)
def test_the_newest_allowed_version_is_chosen(constraint, chosen):
    assert newest_allowed(["1.2.0", "1.10.0", "1.2.5", "2.0.0", "3.0.0-rc.1", "junk"], constraint) == chosen
