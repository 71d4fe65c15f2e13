"""Keeping the developer's clusters, variables and sandbox out of the tests' sight."""

import os

from hclk8s.sandbox.toolsets import programs_folder

_HIDDEN_PREFIXES = ("KUBE", "TF_", "TOFU_", "HCLK8S_", "AWS_", "GOOGLE_", "ARM_", "AZURE_", "PG", "TG_")
_HIDDEN = ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "NO_COLOR", "FORCE_COLOR")
_KEPT_PREFIX = "HCLK8S_TEST_"


def isolate(monkeypatch, home, cache):
    """Give this process and its children another home and cache. Installed programs stay where they are."""
    programs = programs_folder()
    for name in list(os.environ):
        if name in _HIDDEN or (name.startswith(_HIDDEN_PREFIXES) and not name.startswith(_KEPT_PREFIX)):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
    monkeypatch.setenv("HCLK8S_PROGRAMS", str(programs))
    # OpenTofu, kubectl and the plugins end so soon that a fifth of their time is saved by collecting less garbage.
    monkeypatch.setenv("GOGC", "400")
    # Cloud SDKs would otherwise look for a metadata server.
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    # With this, `init` looks for plugins in one empty folder, and never in a registry.
    (home / "offline.tfrc").write_text(
        f'provider_installation {{\n  filesystem_mirror {{ path = "{home}/none" }}\n}}\n'
    )
    monkeypatch.setenv("TF_CLI_CONFIG_FILE", str(home / "offline.tfrc"))
    # A proxy may be needed to download the programs, but must never get a test's traffic.
    if any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in os.environ):
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.setenv(name, "127.0.0.1,localhost")
