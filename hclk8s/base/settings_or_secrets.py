"""Telling by its shape whether a text that is kept among secrets is only a setting, such as a host or a version."""

import re

#: A name under which nothing is taken for a setting.
SECRET_NAME = re.compile(r"(?i)pass(?!ive)|pwd|token|secret|credential|webhook|salt|(?<![a-z])pin\b|key$|auth$")

_LABEL = r"[a-z0-9](?:[a-z0-9-]*[a-z0-9])?"
_ENDING = r"(?:com|net|org|edu|gov|info|biz|dev|app|cloud|local|internal|svc|lan|corp|home|test|example|[a-z]{2})"
_HOST = rf"(?:(?:{_LABEL}\.)+{_ENDING}|\d{{1,3}}(?:\.\d{{1,3}}){{3}})"
_ANY_HOST = rf"{_LABEL}(?:\.{_LABEL})*"
_PORT = r"(?::\d{1,5})?"
#: Short plain words. Any other step may be a token, as in the address of a chat's webhook.
_PATH = r"(?:/[a-z]{1,15}\d{0,2}(?:[-_.][a-z]{1,15}\d{0,2}){0,3}|/\d{1,2})*/?"
_VERSION = r"v?\d{1,4}(?:\.\d{1,4}){1,3}(?:[-+][a-z]+[.-]?\d{0,4}){0,3}"
_SETTING = re.compile(
    rf"""(?x) {_VERSION} | \d{{1,4}}[KMGT]i | (?:[a-z0-9.]+/)v\d(?:(?:alpha|beta)\d)?
    | {_HOST}{_PORT}{_PATH}(?::(?:{_VERSION}|\d{{1,3}}|latest))?
    | (?:jdbc:)?[a-z][a-z0-9+]*://{_ANY_HOST}{_PORT}{_PATH}(?:\?sslmode=[a-z-]+)?"""
)
#: The name says that it is a host, so it need not end as a public one does.
_HOST_NAME = re.compile(r"(?i)(host(name)?|server|registry|endpoint|addr(ess)?|domain)$")
#: It says under which key of another Secret a credential is.
_POINTER = re.compile(r"(?i)(password|user(name)?)[-_.]?key$")


def is_setting(name: str, text: str) -> bool:
    """`name` is the key that holds the text."""
    text = text.strip()
    if _POINTER.search(name) and re.fullmatch(r"(?i)[a-z_.-]*(password|user(name)?)", text):
        return True
    if SECRET_NAME.search(name) or len(text) > 300:
        return False
    return bool(_SETTING.fullmatch(text) or (_HOST_NAME.search(name) and re.fullmatch(_ANY_HOST + _PORT, text)))
