"""Sealing and opening a document, in OpenTofu's envelope."""

import base64
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.state.encryption.external import Command
from hclk8s.state.encryption.keys import KeyProvider, Pbkdf2, to_base64

_NONCE_BYTES = 12
#: How the envelope of a saved plan begins.
PLAN_OPENING = b'{"format": "hclk8s-plan", '


class Method(ABC):
    def __init__(self, keys: KeyProvider | None) -> None:
        self._keys = keys

    def seal(self, content: bytes, opening: bytes) -> bytes:
        key, meta = self._keys.sealing_key() if self._keys else (b"", {})
        rest = json.dumps({"meta": meta, "encrypted_data": to_base64(self._encrypt(key, content))})
        return opening + f'"encryption_version": "v0", {rest[1:]}\n'.encode()

    def open(self, envelope: Any) -> bytes | None:
        """None if it was not sealed with this method and key."""
        try:
            key = self._keys.opening_key(envelope["meta"]) if self._keys else b""
            return None if key is None else self._decrypt(key, base64.b64decode(envelope["encrypted_data"]))
        except (ValueError, LookupError, TypeError, OverflowError, AttributeError):
            return None

    @abstractmethod
    def _encrypt(self, key: bytes, content: bytes) -> bytes: ...

    @abstractmethod
    def _decrypt(self, key: bytes, sealed: bytes) -> bytes | None: ...


class AesGcm(Method):
    def __init__(self, keys: KeyProvider, aad: bytes = b"") -> None:
        super().__init__(keys)
        self._aad = aad

    def _encrypt(self, key: bytes, content: bytes) -> bytes:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        nonce = os.urandom(_NONCE_BYTES)
        return nonce + AESGCM(key).encrypt(nonce, content, self._aad)

    def _decrypt(self, key: bytes, sealed: bytes) -> bytes | None:
        from cryptography.exceptions import InvalidTag
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        try:
            return AESGCM(key).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], self._aad)
        except InvalidTag:
            return None


class ExternalMethod(Method):
    def __init__(self, keys: KeyProvider | None, encrypt: Command, decrypt: Command) -> None:
        super().__init__(keys)
        self._encrypting, self._decrypting = encrypt, decrypt

    def _encrypt(self, key: bytes, content: bytes) -> bytes:
        if not (sealed := self._encrypting.transform(key, content)):  # Storing that would lose the state.
            raise error("An encryption command failed", f"The command of {self._encrypting.name} gave no payload.")
        return sealed

    def _decrypt(self, key: bytes, sealed: bytes) -> bytes | None:
        return self._decrypting.transform(key, sealed) or None


class Sealing:
    """The first method seals, and any of them opens. None is the method `unencrypted`."""

    def __init__(self, methods: Sequence[Method | None] = (None,), *, is_enforced: bool = False) -> None:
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
        failures = []
        for method in filter(None, self._methods):
            try:
                if (opened := method.open(envelope)) is not None:
                    return opened, method is not self._methods[0]
            except DiagnosticError as failure:  # A program or a service refuses what another key has sealed.
                failures.append(failure)
        if failures:
            raise failures[0]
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
    keys = Pbkdf2("throwaway", os.urandom(32), iterations=1, hash_function="sha256", key_length=32, salt_length=16)
    return Sealing([AesGcm(keys)])


def _envelope(content: bytes) -> dict[str, Any] | None:
    try:
        data = json.loads(content) if b'"encrypted_data"' in content else None
    except (ValueError, RecursionError):
        return None
    return data if isinstance(data, dict) and "encrypted_data" in data else None
