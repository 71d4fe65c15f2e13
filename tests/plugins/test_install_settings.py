"""Where the CLI settings are found, and where they let a plugin come from. No request leaves the process.

The places and their order are those of OpenTofu 1.11.5: `command/cliconfig` and `provider_source.go`.
"""

import json
import os
from pathlib import Path

import pytest

from hclk8s.base.platforms import this_platform
from hclk8s.config.cli_settings import CliSettings
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.plugins.install.hosts import choose_hosts
from hclk8s.plugins.install.installer import Installer
from hclk8s.plugins.install.lock_file import Locked
from hclk8s.plugins.install.methods import configured_methods
from hclk8s.plugins.install.signatures import signer_of
from hclk8s.plugins.sources import OPENTOFU_REGISTRY as TOFU
from hclk8s.plugins.sources import TERRAFORM_REGISTRY as TERRAFORM
from hclk8s.plugins.sources import ProviderSource


def settings_with(home, files, **variables):
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    return CliSettings({"HOME": str(home)} | {name: str(home / value) for name, value in variables.items()})


@pytest.mark.parametrize(
    ("names", "variables"),
    [
        (["a", "b", ".tofurc"], {"TF_CLI_CONFIG_FILE": "a", "TERRAFORM_CONFIG": "b"}),
        (["b", ".tofurc", ".terraform.d/a.tfrc"], {"TERRAFORM_CONFIG": "b"}),
        ([".tofurc", ".terraformrc", ".terraform.d/a.tfrc"], {}),
        ([".terraformrc", "x/opentofu/tofurc"], {"XDG_CONFIG_HOME": "x"}),
        (["x/opentofu/tofurc", ".terraform.d/a.tfrc"], {"XDG_CONFIG_HOME": "x"}),
        ([".terraform.d/a.tfrc.json", ".terraform.d/b.tfrc", "x/opentofu/a.tfrc"], {"XDG_CONFIG_HOME": "x"}),
        (["x/opentofu/a.tfrc", ".config/opentofu/tofurc"], {"XDG_CONFIG_HOME": "x"}),
    ],
)
def test_the_first_file_gives_the_plugin_cache(tmp_path, names, variables):
    settings = settings_with(tmp_path, {name: f'plugin_cache_dir = "/{name}"' for name in names}, **variables)
    assert settings.plugin_cache == Path("/", names[0])


@pytest.mark.parametrize(
    "text",
    [
        'plugin_cache_dir = "${HOME}/c"\ncredentials "A.test:443" { token = "%{a}\\"" }',
        '\ufeff/* a */ "plugin_cache_dir" = "$HOME/c", // b\r\ncredentials = { "a.test" = { token = "%{a}\\"" } }',
        'plugin_cache_dir="$HOME/c" providers { a = "b" } credentials { a.test { token = "%{a}\\u0022" } } # c',
        '{"plugin_cache_dir": "${HOME}\\/c", "credentials": [{"a.test": {"token": "%{a}\\"", "x": null}}]}',
    ],
)
def test_the_settings_are_in_the_old_hcl_or_json(tmp_path, text):
    settings = settings_with(tmp_path, {".terraformrc": text})
    assert (settings.plugin_cache, settings.token("a.test")) == (tmp_path / "c", '%{a}"')


def test_settings_from_a_pipe_hold_for_every_reader():
    reading, writing = os.pipe()
    with open(reading), open(writing, "w") as pipe:
        pipe.write('plugin_cache_dir = "/c"')
        pipe.close()
        found = [CliSettings({"TF_CLI_CONFIG_FILE": f"/dev/fd/{reading}"}).plugin_cache for _ in range(2)]
    assert found == [Path("/c")] * 2


def installation(methods):
    return f"provider_installation {{\n{methods}\n}}\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (installation("s3_mirror {}\ndirect {}"), ':2: hclk8s cannot install by "s3_mirror"'),
        ('{"provider_installation": {"s3_mirror": [{}], "direct": [{}]}}', 'by "s3_mirror"'),
        (installation('direct { exclude = ["acme"] }'), "'acme' is not like"),
        (installation('direct { exclude = ["*/acme/*"] }'), "is not like"),
        (installation('direct { exclude = ["acme/f*"] }'), "is not like"),
        (installation('direct { exclude = "acme/*" }'), "a list of strings"),
        (installation('exclude = ["acme/*"]\ndirect {}'), "only blocks"),
        (installation("filesystem_mirror {}"), 'needs "path"'),
        (installation('network_mirror { url = "http://mirror.test/" }'), "not an HTTPS address"),
        (installation('oci_mirror { repository_template = "a.test/${hostname}/${type}" }'), 'use "namespace"'),
        (installation("direct {}") * 2, ":4: There is a provider_installation block already"),
        ('credentials "a.test" {\n token = hunter2\n}', ":2: The syntax is not valid here.$"),
        ("provider_installation {\n direct {", "syntax"),
        ("# Mine\r" + installation("direct {}").replace("\n", "\r"), "carriage return"),
    ],
)
def test_a_limit_that_cannot_be_followed_refuses(tmp_path, text, expected):
    with pytest.raises(DiagnosticError, match=expected):
        configured_methods(tmp_path, settings_with(tmp_path, {".tofurc": text}))


def package(place, host):
    return {f"{place}/{host}/hashicorp/fake/1.0.0/{this_platform()}/terraform-provider-fake": ""}


def chosen(home, files, written="fake", locked=(), **variables):
    """Give the host, whether the registry may be asked, and the version that the lock file holds it to."""
    methods = configured_methods(home, settings_with(home, files, **variables))
    entries = {ProviderSource.parse(each): Locked("1.0.0", "", frozenset({"h1:x"})) for each in locked}
    installer = Installer(home / "providers", methods, None, print)
    (choice,) = choose_hosts({ProviderSource.parse(written): []}, entries, installer, keeps_installed=True)
    return (
        choice.source.host,
        any(each.is_direct and each.covers(choice.source) for each in choice.methods),
        choice.locked,
    )


MIRROR, ALL = 'filesystem_mirror { path = "m" }\n', f'["{TERRAFORM}/*/*"]'
FOR_TERRAFORM = f'filesystem_mirror {{\npath = "m"\ninclude = {ALL}\n}}\ndirect {{ exclude = {ALL} }}'


@pytest.mark.parametrize(
    ("methods", "mirrored", "expected"),
    [
        (FOR_TERRAFORM, [TERRAFORM], (TERRAFORM, False)),
        (FOR_TERRAFORM, [], (TERRAFORM, False)),
        (FOR_TERRAFORM.replace(TERRAFORM, TOFU), [TERRAFORM, TOFU], (TOFU, False)),
        (MIRROR, [TERRAFORM], (TERRAFORM, False)),
        (MIRROR, [TERRAFORM, TOFU], (TOFU, False)),
        (MIRROR + "direct {}", [TERRAFORM], (TOFU, True)),
        (MIRROR + 'direct { exclude = ["HashiCorp/*"] }', [TERRAFORM], (TERRAFORM, False)),
        (MIRROR + f'direct {{ include = ["{TOFU}/*/*"] }}', [TERRAFORM], (TOFU, True)),
        (f"direct {{ exclude = {ALL} }}", [], (TOFU, True)),
        (f'direct {{ exclude = ["{TERRAFORM}/hashicorp/fake"] }}', [], (TERRAFORM, False)),
        ("", [], (TOFU, False)),
    ],
)
def test_a_limit_holds_under_either_default_host(tmp_path, methods, mirrored, expected):
    files = {name: "" for host in mirrored for name in package("m", host)}
    assert chosen(tmp_path, {".terraformrc": installation(methods)} | files)[:2] == expected


@pytest.mark.skipif(not this_platform().startswith("linux"), reason="macOS has other shared folders")
@pytest.mark.parametrize(
    ("place", "variables"),
    [
        ("terraform.d", {}),
        (".terraform.d", {}),
        (".local/share/terraform", {}),
        ("x/opentofu", {"XDG_DATA_HOME": "x"}),
        ("x/terraform", {"XDG_DATA_HOME": "x"}),
        ("x/terraform", {"XDG_DATA_DIRS": "x"}),
    ],
)
def test_an_implied_mirror_keeps_a_provider_from_the_registry(tmp_path, place, variables):
    assert chosen(tmp_path, package(f"{place}/plugins", TERRAFORM), **variables)[:2] == (TERRAFORM, False)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("hashicorp/fake", (TOFU, True, Locked("1.0.0"))),
        ("acme/fake", (TOFU, True, None)),
        (f"{TERRAFORM}/hashicorp/fake", (TERRAFORM, True, Locked("1.0.0", "", frozenset({"h1:x"})))),
    ],
)
def test_terraforms_lock_file_does_not_lead_to_its_registry(tmp_path, written, expected):
    assert chosen(tmp_path, {}, written, [f"{TERRAFORM}/hashicorp/fake", f"{TERRAFORM}/acme/fake"]) == expected


#: GnuPG made each key and signature. OpenTofu 1.11.5 gave the verdicts, with and without its check of expiry.
RELEASES = json.loads(Path(__file__).with_name("signed_releases.json").read_text())


@pytest.mark.parametrize("name", RELEASES["keys"])
def test_a_key_is_judged_as_it_is_now(name):
    release, content = RELEASES["keys"][name], RELEASES["content"].encode()

    def verdict(signed):
        try:
            signer = signer_of(signed, bytes.fromhex(release["signature"]), [release["key"]], "it")
        except DiagnosticError:
            return "refused"
        return "expired" if signer.has_expired else "valid"

    assert (verdict(content), verdict(content + b"\n")) == (release["verdict"], "refused")
