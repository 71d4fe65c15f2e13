"""Reading and merging kubeconfig files by kubectl's rules.

The Python client's own merger lets the last current context win, refuses an empty file, and puts whole user
entries, credentials included, into its error messages.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import yaml
from msgspec import field

from hclk8s.base.structs import Opaque, showing
from hclk8s.hcl.diagnostics import DiagnosticError, did_you_mean, error

#: The body of one cluster, user or context, under the kubeconfig's own key names.
Entry: TypeAlias = dict[str, Any]

_SECTIONS = ("cluster", "user", "context")
_PATH_KEYS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_KEY_TYPES: Mapping[str, type] = {
    **dict.fromkeys(_PATH_KEYS, str),
    **dict.fromkeys(("certificate-authority-data", "client-certificate-data", "client-key-data"), str),
    **dict.fromkeys(("server", "proxy-url", "tls-server-name", "cluster", "user", "namespace"), str),
    **dict.fromkeys(("token", "username", "password", "as", "as-uid", "command", "apiVersion"), str),
    **dict.fromkeys(("exec", "auth-provider", "as-user-extra"), dict),
    **dict.fromkeys(("as-groups", "args", "env", "extensions"), list),
    "insecure-skip-tls-verify": bool,
}
_TYPE_NAMES: Mapping[type, str] = {str: "a string", dict: "a mapping", list: "a list", bool: "true or false"}


#: In a user's auth provider, the key of its `Origin`.
ORIGIN = "origin"


class Origin(NamedTuple):
    """Where a user is written, so that renewed tokens can be put there."""

    path: Path
    user: str


class Kubeconfig(Opaque):
    paths: Sequence[Path]
    current_context: str = ""
    entries: dict[tuple[str, str], Entry] = field(default_factory=dict)

    __repr__ = showing("paths", "current_context")

    @property
    def description(self) -> str:
        return ", ".join(map(str, self.paths))

    def names(self, section: str) -> list[str]:
        return sorted(name for each, name in self.entries if each == section)

    def entry(self, section: str, name: str) -> Entry:
        if (section, name) not in self.entries:
            names = self.names(section)
            advice = did_you_mean(name, names) or f" It has: {', '.join(names) or 'none'}."
            raise error(f'The kubeconfig has no {section} "{name}"', f"Read from {self.description}.{advice}")
        return dict(self.entries[section, name])


def load_kubeconfig(paths: Sequence[Path]) -> Kubeconfig:
    """The first file to set the current context, or to use a name, wins."""
    merged = Kubeconfig(paths)
    for path in paths:
        document = _parse(path)
        merged.current_context = merged.current_context or str(document.get("current-context") or "")
        for section in _SECTIONS:
            for name, entry in _entries(document, section, path).items():
                merged.entries.setdefault((section, name), entry)
    return merged


def _invalid(path: Path, why: str) -> DiagnosticError:
    return error(f"Invalid kubeconfig {path}", why)


def _parse(path: Path) -> dict[str, Any]:
    try:
        content = path.read_bytes()
    except OSError as failure:
        raise error(f"Cannot read the kubeconfig {path}", f"{failure.strerror}.") from None
    # libyaml, unlike the pure Python scanner, takes the tabs that indent a JSON file.
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    try:
        document: object = next((each for each in yaml.load_all(content, loader) if each is not None), {})
    except (yaml.YAMLError, ValueError) as failure:
        # The full text of the failure quotes the file, which holds credentials.
        mark = getattr(failure, "problem_mark", None)
        place = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        cause = f": {failure.problem}" if isinstance(failure, yaml.scanner.ScannerError) else ""
        advice = "Look for a tab, a non-breaking space or pasted text there." if mark else ""
        raise _invalid(path, f"It is not valid YAML{place}{cause}. {advice}".strip()) from None
    if not isinstance(document, dict):
        raise _invalid(path, "It must be a mapping with clusters, users and contexts. Is it still base64-encoded?")
    return document


def _entries(document: Mapping[str, Any], section: str, path: Path) -> dict[str, Entry]:
    items = document.get(f"{section}s") or []
    if not isinstance(items, list):
        raise _invalid(path, f'"{section}s" must be a list.')
    entries: dict[str, Entry] = {}
    for item in items:
        if not isinstance(item, dict) or not isinstance(item.get(section) or {}, dict):
            raise _invalid(path, f'Each item of "{section}s" must have a "name", and a mapping under "{section}".')
        name = str(item.get("name", ""))
        if name in entries:
            raise _invalid(path, f'Two {section}s are named "{name}".')
        entries[name] = _checked(item.get(section) or {}, f'{section} "{name}"', path)
        if "auth-provider" in entries[name]:
            entries[name]["auth-provider"][ORIGIN] = Origin(path.absolute(), name)
    return entries


def _checked(body: Entry, owner: str, path: Path) -> Entry:
    """The entry without its empty keys, and with paths that no longer depend on the file's folder."""
    entry = {key: value for key, value in body.items() if value not in (None, "")}
    for key, value in entry.items():
        if not isinstance(value, _KEY_TYPES.get(key, object)):
            raise _invalid(path, f'"{key}" of {owner} must be {_TYPE_NAMES[_KEY_TYPES[key]]}.')
    for key, value in entry.items():
        if key in _PATH_KEYS or (key == "command" and "/" in value):
            entry[key] = str(path.absolute().parent / value)
        elif key == "exec":
            entry[key] = _checked(value, owner, path)
        elif key == "env" and not all(isinstance(each, dict) and "name" in each for each in value):
            raise _invalid(path, f'Each item of "env" of {owner} must have a name and a value.')
    return entry
