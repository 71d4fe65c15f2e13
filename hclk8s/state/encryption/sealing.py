"""Sealing and opening a document, in OpenTofu's envelope."""

import base64
import hashlib
import json
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from hclk8s.hcl.diagnostics import error

_NONCE_BYTES = 12
#: How the envelope of a saved plan begins.
PLAN_OPENING = b'{"format": "hclk8s-plan", '


@dataclass
class Passphrase:
    """A pbkdf2 key provider."""

    #: The name under which an envelope has the parameters of its key.
    alias: str
    text: str = field(repr=False)
    iterations: int
    hash_function: str
    key_length: int
    salt_length: int
    _keys: dict[str, bytes] = field(default_factory=dict, repr=False)
    _deriving: threading.Lock = field(default_factory=threading.Lock, repr=False)

    def key(self, parameters: str) -> bytes:
        """`parameters` are as an envelope has them."""
        with self._deriving:
            if parameters not in self._keys:
                given = json.loads(base64.b64decode(parameters))
                salt, numbers = base64.b64decode(given["salt"]), (given["iterations"], given["key_length"])
                self._keys[parameters] = hashlib.pbkdf2_hmac(given["hash_function"], self.text.encode(), salt, *numbers)
            return self._keys[parameters]

    def parameters(self) -> str:
        """For sealing. Deriving a key is slow on purpose, so one that has been derived already is used again."""
        wanted = {"iterations": self.iterations, "hash_function": self.hash_function, "key_length": self.key_length}
        fitting = (each for each in list(self._keys) if wanted.items() <= json.loads(base64.b64decode(each)).items())
        return next(fitting, None) or _text(json.dumps({"salt": _text(os.urandom(self.salt_length))} | wanted).encode())


@dataclass(frozen=True)
class AesGcm:
    passphrase: Passphrase
    aad: bytes = b""

    def seal(self, content: bytes, opening: bytes) -> bytes:
        parameters, nonce = self.passphrase.parameters(), os.urandom(_NONCE_BYTES)
        sealed = nonce + self._cipher(parameters).encrypt(nonce, content, self.aad)
        rest = json.dumps({"meta": {self.passphrase.alias: parameters}, "encrypted_data": _text(sealed)})
        return opening + f'"encryption_version": "v0", {rest[1:]}\n'.encode()

    def open(self, envelope: Any) -> bytes | None:
        """None if it was not sealed with this method and key."""
        from cryptography.exceptions import InvalidTag

        try:
            sealed, cipher = (
                base64.b64decode(envelope["encrypted_data"]),
                self._cipher(envelope["meta"][self.passphrase.alias]),
            )
            return bytes(cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], self.aad))
        except (InvalidTag, ValueError, LookupError, TypeError, OverflowError):
            return None

    def _cipher(self, parameters: str) -> Any:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        return AESGCM(self.passphrase.key(parameters))


class Sealing:
    """The first method seals, and any of them opens. None is the method `unencrypted`."""

    def __init__(self, methods: Sequence[AesGcm | None] = (None,), *, is_enforced: bool = False) -> None:
        self._methods, self.is_enforced = methods, is_enforced

    @property
    def seals(self) -> bool:
        return self._methods[0] is not None

    def seal(self, content: bytes, opening: bytes = b"{") -> bytes:
        """`opening` is the start of a JSON object, with whatever must be readable with no key."""
        return self._methods[0].seal(content, opening) if self._methods[0] else content

    def open(self, content: bytes, name: str, *, may_be_plain: bool = False) -> bytes:
        opened = self.open_checking(content, name)[0]
        if opened is content and not may_be_plain:
            self.admit_plain(name)
        return opened

    def open_checking(self, content: bytes, name: str) -> tuple[bytes, bool]:
        """Also says whether a fallback was needed. What is not sealed is given back as it is."""
        if (envelope := _envelope(content)) is None:
            return content, self.seals
        for method in filter(None, self._methods):
            if (opened := method.open(envelope)) is not None:
                return opened, method is not self._methods[0]
        if any(self._methods):
            detail = "The passphrase is wrong, the key provider has been renamed, or the content is damaged."
            raise error(
                "Decryption failed", f"No method of the encryption block opens {name}. {detail} Nothing was changed."
            )
        raise error("It is encrypted", f"To open {name}, give the encryption block that sealed it, or TF_ENCRYPTION.")

    def admit_plain(self, name: str) -> None:
        if None not in self._methods:
            raise error(
                "The state is not encrypted",
                f"{name} is in plain text, which the encryption block does not allow. To encrypt it, declare "
                'method "unencrypted" "old" {}, and add fallback { method = method.unencrypted.old } for one apply, '
                "without enforced.",
            )


UNSEALED = Sealing()


def with_throwaway_key() -> Sealing:
    return Sealing([AesGcm(Passphrase("throwaway", _text(os.urandom(32)), 1, "sha256", 32, 16))])


def _envelope(content: bytes) -> dict[str, Any] | None:
    try:
        data = json.loads(content) if b'"encrypted_data"' in content else None
    except (ValueError, RecursionError):
        return None
    return data if isinstance(data, dict) and "encrypted_data" in data else None


def _text(content: bytes) -> str:
    return base64.b64encode(content).decode()
