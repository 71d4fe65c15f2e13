"""Finding a run's secrets in text that carries no marks, such as a server's refusal or a copy in another object."""

import base64
import json
import re
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from decimal import Decimal
from enum import IntEnum, auto
from functools import cache
from typing import NamedTuple
from urllib.parse import quote, quote_plus

MASK = "(sensitive value)"
#: A shorter spelling turns up inside other words, so it counts only as a word by itself.
MINIMUM_LENGTH = 8

#: Secrets hold settings too. Masking these wherever they stand would hide nothing, and garble what is around them.
_ORDINARY = re.compile(
    r"""(?ix) .{0,3} | [\d.]{1,5} | true | false | null | none | enabled? | disabled? | required? | default | always
    | never | value | sensitive | secret | password | token | user(name)? | admin(istrator)? | root | guest | system
    | https? | local(host)? | 127\.0\.0\.1 | 0\.0\.0\.0 | kubernetes | kube-system | cluster(\.local)? | namespace
    | postgres(ql)? | mysql | mariadb | mongodb | redis | rabbitmq | database | server | service | application
    | prod(uction)? | staging | development | test(ing)? | main | master | latest | public | private | internal
    | external | standard | info | debug | warn(ing)? | error | json | yaml | opaque"""
)
_CREDENTIAL = re.compile(r"(TOKEN|PASSWORD|SECRET|(ACCESS|API|PRIVATE)_KEY)$")
_KEY_NAME = re.compile(r"(?i)[a-z]+([-_.][a-z]+)+|[a-z]*(password|username|token|key)")
_PASSWORD_IN_URL = re.compile(r"://[^\s:/@]*:([^\s/@]+)@")
_WORD = re.compile(r"[^\W_]+")
_WORD_START = re.compile(r"(?<![^\W_])\S")
#: How a server names the value that it rejects, and how any message quotes one. A bracket opens an instance's key.
_REJECTED = re.compile(r'(?<=: )(?:"([^"\n]+)"|([^\s":]+)(?=:))')
_QUOTED = re.compile(r"""(?<![\w\[{,])(?:"([^"\s]+)"|'([^'\s]+)')""")
_GO_JSON = {ord(each): f"\\u{ord(each):04x}" for each in "<>&\u2028\u2029"}
_GO_QUOTED = {code: f"\\x{code:02x}" for code in (*range(32), 127)} | {
    ord(each): "\\" + letter for each, letter in zip('\a\b\f\n\r\t\v\\"', 'abfnrtv\\"', strict=True)
}


class Secrecy(IntEnum):
    """Messages are cleared of every secret. The stronger ones are also looked for in values that have no mark."""

    #: It was made of a secret, as is each string of a manifest that holds one. It may well be public elsewhere.
    DERIVED = auto()
    #: It was declared sensitive, which `nonsensitive()` can take back.
    SENSITIVE = auto()
    #: A Secret holds it.
    SECRET_DATA = auto()
    #: A Secret holds it under a name such as `password`, so even a short plain word is no chance.
    PASSWORD = auto()


class _Secret(NamedTuple):
    secrecy: Secrecy
    text: str


class Redactor:
    """The secrets that a run has met. Any thread may use it.

    What it is taught is iterated only once there is text to search, so a generator costs a quiet run nothing.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._unread: deque[tuple[Iterable[str], Secrecy]] = deque()
        self._unread_names: deque[Iterable[str]] = deque()
        self._learnt: set[_Secret] = set()
        self._spellings: dict[str, _Secret] = {}
        #: By their first characters, the lengths of the long spellings. A search costs the same for any number of them.
        self._lengths: dict[str, set[int]] = {}
        self._seeks_copies = False
        self._released: set[str] = set()
        #: By each of their words, and all of them under "", so that a search does not grow with the configuration.
        self._names: dict[str, set[str]] = {}
        self._outlines: dict[str, Callable[[], str | None]] = {}

    def learn(self, texts: Iterable[str], secrecy: Secrecy = Secrecy.SENSITIVE) -> None:
        self._unread.append((texts, secrecy))

    def learn_environment(self, environ: Mapping[str, str]) -> None:
        """Take in the credentials that a program which we start will find there."""
        self.learn((value for name, value in environ.items() if _CREDENTIAL.search(name)), Secrecy.DERIVED)

    def learn_names(self, names: Iterable[str]) -> None:
        """Note addresses and objects' names. They are printed in any case, so a word of one is no secret."""
        self._unread_names.append(names)

    def learn_outline(self, document: str, outline: Callable[[], str | None]) -> None:
        """Note how to write a sensitive document again with other text in place of the secrets that went into it."""
        self._outlines[document] = outline

    def outline_of(self, document: str) -> str | None:
        """What the document shares with this is public. There is none for one that was declared sensitive whole."""
        with self._lock:
            self._catch_up()
            outline = None if _Secret(Secrecy.SENSITIVE, document) in self._learnt else self._outlines.get(document)
        return outline() if outline else None

    def release(self, texts: Iterable[str]) -> None:
        """Let values show these sensitive texts, as `nonsensitive()` asks."""
        self._released.update(texts)

    def seeks_copies(self) -> bool:
        """Whether any value could reveal a secret."""
        with self._lock:
            self._catch_up()
            return self._seeks_copies

    def scrub(self, message: str) -> str:
        """Mask every secret in a message, and leave the text around it."""
        return _masked(message, self._search(message, in_message=True))

    def mentions(self, text: str) -> bool:
        """Whether the text is a secret, however ordinary, or has one that `scrub` would mask."""
        return bool(self._search(text, in_message=True)) or text in self._spellings

    def reveals(self, value: str) -> set[str]:
        """The secrets of which a value holds a copy. A short plain word is more likely there by chance."""
        return {self._spellings[value[start:end]].text for start, end in self._search(value, in_message=False)}

    def reveals_as_key(self, key: str) -> bool:
        """A Secret often holds the name of another's key, such as `db-password`, which makes no secret of that key."""
        return any(
            not _KEY_NAME.fullmatch(text) or _Secret(Secrecy.SENSITIVE, text) in self._learnt
            for text in self.reveals(key)
        )

    def is_secret(self, value: str) -> bool:
        """Whether the whole value was declared sensitive or is held by a Secret, however short it is."""
        with self._lock:
            self._catch_up()
            secret = self._spellings.get(value)
            return secret is not None and self._is_kept(secret) and not self._is_name(value)

    def without_copies(self, value: str) -> str:
        """Mask what `reveals` finds."""
        return _masked(value, self._search(value, in_message=False))

    def starred(self, source: str) -> str:
        """The same, with an asterisk for each character, so that positions in the text stay true."""
        for start, end in self._search(source, in_message=False):
            source = source[:start] + re.sub(".", "*", source[start:end]) + source[end:]
        return source

    def _search(self, text: str, *, in_message: bool) -> list[tuple[int, int]]:
        if not text:
            return []
        with self._lock:
            self._catch_up()
            if not (self._spellings if in_message else self._seeks_copies):
                return []
            places = [*self._long_ones(text), *self._words(text)]
            found = [(start, end) for start, end in places if not _ORDINARY.fullmatch(text[start:end])]
            if in_message:
                found += self._quoted_ones(text)
            elif found:
                found = self._copies(text, found)
            passwords = (each.span(1) for each in _PASSWORD_IN_URL.finditer(text) if self._is_held(each[1]))
            return [*((start, end) for start, end in found if not self._is_name(text[start:end])), *passwords]

    def _is_held(self, spelling: str) -> bool:
        return spelling in self._spellings and self._spellings[spelling].secrecy >= Secrecy.SECRET_DATA

    def _catch_up(self) -> None:
        while self._unread:
            texts, secrecy = self._unread.popleft()
            for secret in {_Secret(secrecy, text) for text in texts} - self._learnt:
                self._learnt.add(secret)
                self._seeks_copies |= secrecy > Secrecy.DERIVED
                for spelling, meaning in _spellings(secret):
                    self._spellings[spelling] = max(meaning, self._spellings.get(spelling, meaning))
                    if len(spelling) >= MINIMUM_LENGTH:
                        self._lengths.setdefault(spelling[:MINIMUM_LENGTH], set()).add(len(spelling))

    def _long_ones(self, text: str) -> Iterator[tuple[int, int]]:
        for start in range(len(text) - MINIMUM_LENGTH + 1):
            for length in self._lengths.get(text[start : start + MINIMUM_LENGTH], ()):
                if start + length <= len(text) and text[start : start + length] in self._spellings:
                    yield start, start + length

    def _words(self, text: str) -> Iterator[tuple[int, int]]:
        for start in map(re.Match.start, _WORD_START.finditer(text)):
            for end in range(start + 1, min(start + MINIMUM_LENGTH, len(text) + 1)):
                if text[start:end] in self._spellings and not text[end : end + 1].isalnum():
                    yield start, end

    def _quoted_ones(self, text: str) -> Iterator[tuple[int, int]]:
        """An ordinary secret is masked where the message is plainly about it."""
        for pattern in (_REJECTED, _QUOTED):
            for found in pattern.finditer(text):
                word = found[group := found.lastindex or 0]
                if word in self._spellings and (pattern is _REJECTED or len(word) < 4 or word.isdigit()):
                    yield found.span(group)

    def _copies(self, value: str, places: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
        @cache
        def is_copied_by_lines(text: str) -> bool:
            """As when it is indented. One line proves nothing: a public key shares some with its private key."""
            lines = _lines(text)
            return bool(lines) and self._is_kept(self._spellings[text]) and all(line in value for line in lines)

        def is_copy(spelling: str) -> bool:
            secret = self._spellings[spelling]
            is_short_word = len(spelling) < MINIMUM_LENGTH and spelling.isalpha() and secret.secrecy < Secrecy.PASSWORD
            return not is_short_word and (self._is_kept(secret) or is_copied_by_lines(secret.text))

        return [(start, end) for start, end in places if is_copy(value[start:end])]

    def _is_kept(self, secret: _Secret) -> bool:
        is_released = secret.secrecy is Secrecy.SENSITIVE and secret.text in self._released
        return secret.secrecy > Secrecy.DERIVED and not (is_released or _ORDINARY.fullmatch(secret.text))

    def _is_name(self, spelling: str) -> bool:
        while self._unread_names:
            for name in self._unread_names.popleft():
                for word in ("", *_WORD.findall(name)):
                    self._names.setdefault(word, set()).add(name)
        names = min((self._names.get(word, ()) for word in ("", *_WORD.findall(spelling))), key=len)
        return any(_has_as_whole_words(name, spelling) for name in names)


def _has_as_whole_words(text: str, part: str) -> bool:
    """A pattern for each part would overflow the cache of `re` in a large folder, and be compiled at every search."""
    start = -1
    while (start := text.find(part, start + 1)) >= 0:
        if not (text[start - 1 : start].isalnum() or text[start + len(part) :][:1].isalnum()):
            return True
    return False


def _masked(text: str, places: Iterable[tuple[int, int]]) -> str:
    """Places that overlap or touch get one mask."""
    parts: list[str] = []
    shown_from = 0
    for start, end in sorted(places):
        if start > shown_from or not parts:
            parts += [text[shown_from:start], MASK]
        shown_from = max(shown_from, end)
    return "".join([*parts, text[shown_from:]])


def _spellings(secret: _Secret) -> Iterator[tuple[str, _Secret]]:
    """Each way in which a message or a template may write the secret, or one of its lines."""
    text = secret.text
    content = text.encode(errors="surrogatepass")
    found = {text, text.strip(), base64.b64encode(content).decode()}
    if not _ORDINARY.fullmatch(text):
        found |= {text.lower(), text.upper()} if len(text) >= MINIMUM_LENGTH else set()
        # In a longer text, its base64 depends on its offset, and the characters at either end on its neighbours.
        for offset, unsure in ((0, 0), (1, 2), (2, 3)):
            found.add(base64.b64encode(bytes(offset) + content).decode()[unsure : (offset + len(content)) * 4 // 3])
    if re.fullmatch(r"[1-9]\d{6,40}", text):  # Helm reads every number as a float, which Go prints so.
        digits, _, exponent = f"{Decimal(repr(float(text))).normalize():e}".partition("e")
        found.add(f"{digits}e+{int(exponent):02}")
    if not (text.isascii() and text.isalnum()):
        in_json = json.dumps(text, ensure_ascii=False)[1:-1]
        found |= {in_json, in_json.translate(_GO_JSON), json.dumps(text)[1:-1], text.translate(_GO_QUOTED)}
        # A server quotes a whole patch, which is JSON, with Go's %q.
        found.add(in_json.translate(_GO_JSON).translate(_GO_QUOTED))
        found |= {repr(text)[1:-1], text.replace("'", "''"), quote(content), quote(content, ""), quote_plus(content)}
    yield from ((each, secret) for each in found if each)
    yield from ((line, _Secret(Secrecy.DERIVED, text)) for line in _lines(text))


def _lines(text: str) -> list[str]:
    """The telling lines of a text that has several."""
    lines = map(str.strip, text.splitlines()) if "\n" in text.strip() else ()
    return [line for line in lines if len(line) >= 4 and not line.endswith((":", "{"))]
