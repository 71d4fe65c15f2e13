import pytest

from hclk8s.config.sources import parse_source, same_source
from hclk8s.config.versions import newest_allowed
from hclk8s.hcl.diagnostics import DiagnosticError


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


@pytest.mark.parametrize("password", ["hun/ter2", "hun?ter2", "hun#ter2"])
def test_a_password_that_would_pass_for_a_path_is_refused_unquoted(password):
    with pytest.raises(DiagnosticError, match="%2F") as raised:
        parse_source(f"git::https://me:{password}@example.test/m.git")
    assert "hun" not in str(raised.value)


@pytest.mark.parametrize("host", ["me:a%2Fb@example.test", "example.test:8443", "[::1]:8443", "git@example.test:22"])
def test_an_at_sign_may_follow_a_port_or_a_login(host):
    assert parse_source(f"git::https://{host}/m.git?ref=app@1").query == "ref=app@1"
