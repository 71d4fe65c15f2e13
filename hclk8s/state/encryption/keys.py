"""Key providers. Each gives a key to seal with, and finds that key again from what the envelope says about it."""

import base64
import hashlib
import json
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from hclk8s.base.redaction import Redactor, Secrecy
from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.trees import texts_in
from hclk8s.state.encryption.external import Command

#: An envelope's `meta`: by a key provider's alias, its JSON in base64.
Meta = Mapping[str, str]


class SealingKey(NamedTuple):
    key: bytes
    meta: Meta


class KeyProvider(ABC):
    """Making or finding a key is slow, so each is kept. Any thread may ask."""

    def __init__(self, alias: str) -> None:
        self.alias = alias
        self._asking = threading.RLock()
        self._sealing_key: SealingKey | None = None
        self._opening_keys: dict[str, bytes | None] = {}

    def sealing_key(self) -> SealingKey:
        with self._asking:
            self._sealing_key = self._sealing_key or self._make()
            return self._sealing_key

    def key_length(self) -> int:
        return len(self.sealing_key().key)

    def opening_key(self, meta: Meta) -> bytes | None:
        """None if the envelope was not sealed with a key of this provider."""
        with self._asking:
            if (name := json.dumps(meta, sort_keys=True)) not in self._opening_keys:
                self._opening_keys[name] = self._find(meta)
            return self._opening_keys[name]

    @abstractmethod
    def _make(self) -> SealingKey: ...

    @abstractmethod
    def _find(self, meta: Meta) -> bytes | None: ...

    def _meta_of(self, notes: object) -> dict[str, str]:
        return {self.alias: to_base64(json.dumps(notes).encode())}

    def _notes_in(self, meta: Meta) -> Any:
        return json.loads(base64.b64decode(meta[self.alias])) if self.alias in meta else None


class Pbkdf2(KeyProvider):
    def __init__(
        self,
        alias: str,
        secret: bytes | KeyProvider,
        *,
        iterations: int,
        hash_function: str,
        key_length: int,
        salt_length: int,
    ) -> None:
        """`secret` is the passphrase, or the provider that `chain` names."""
        super().__init__(alias)
        self._secret, self._salt_length = secret, salt_length
        self._wanted: dict[str, Any] = {
            "iterations": iterations,
            "hash_function": hash_function,
            "key_length": key_length,
        }
        self._derived: dict[tuple[bytes, str], bytes] = {}

    def key_length(self) -> int:
        return int(self._wanted["key_length"])

    def _make(self) -> SealingKey:
        """A key that has been derived already is used again, if it is as strong as the block says."""
        secret, meta = self._secret.sealing_key() if isinstance(self._secret, KeyProvider) else (self._secret, {})
        if self.alias in meta:  # The envelope would lack what the other key is found by.
            raise error("Duplicate metadata key", f'Two key providers of one chain have the alias "{self.alias}".')
        earlier = (json.loads(notes) for source, notes in self._derived if source == secret)
        notes = next((each for each in earlier if self._wanted.items() <= each.items()), None)
        notes = notes or {"salt": to_base64(os.urandom(self._salt_length))} | self._wanted
        return SealingKey(self._derive(secret, notes), {**meta, **self._meta_of(notes)})

    def _find(self, meta: Meta) -> bytes | None:
        if not (notes := self._notes_in(meta)):
            return None
        secret = self._secret.opening_key(meta) if isinstance(self._secret, KeyProvider) else self._secret
        return secret and self._derive(secret, notes)

    def _derive(self, secret: bytes, notes: Mapping[str, Any]) -> bytes:
        if (name := (secret, json.dumps(notes, sort_keys=True))) not in self._derived:
            salt, numbers = base64.b64decode(notes["salt"]), (notes["iterations"], notes["key_length"])
            self._derived[name] = hashlib.pbkdf2_hmac(notes["hash_function"], secret, salt, *numbers)
        return self._derived[name]


class ExternalKeys(KeyProvider):
    def __init__(self, alias: str, command: Command) -> None:
        super().__init__(alias)
        self._command = command

    def _make(self) -> SealingKey:
        reply = self._command.ask_for_keys(None)
        if not reply.encryption_key:
            raise error("The key provider gave no key", f"The answer of {self.alias} has no encryption_key.")
        return SealingKey(reply.encryption_key, self._meta_of({"external_data": reply.data}))

    def _find(self, meta: Meta) -> bytes | None:
        notes = self._notes_in(meta) or {}
        return self._command.ask_for_keys(notes.get("external_data")).decryption_key or None


class AwsKms(KeyProvider):
    def __init__(self, alias: str, arguments: Mapping[str, Any], folder: Path, environ: Mapping[str, str]) -> None:
        super().__init__(alias)
        self._given, self._folder, self._environ = arguments, folder, environ

    @cached_property
    def _client(self) -> Any:
        from hclk8s.state.backends.aws import Aws

        return Aws(self._given, self._folder, self._environ).client("kms")

    def _make(self) -> SealingKey:
        key, context = self._given["kms_key_id"], self._given.get("encryption_context") or {}
        with self._explaining_failures():
            made = self._client.generate_data_key(KeyId=key, KeySpec=self._given["key_spec"], EncryptionContext=context)
        notes = {"ciphertext_blob": to_base64(made["CiphertextBlob"]), "encryption_context": context or None}
        return SealingKey(made["Plaintext"], self._meta_of(notes))

    def _find(self, meta: Meta) -> bytes | None:
        if not (notes := self._notes_in(meta)):
            return None
        blob, context = base64.b64decode(notes["ciphertext_blob"]), notes.get("encryption_context") or {}
        with self._explaining_failures():
            found = self._client.decrypt(
                KeyId=self._given["kms_key_id"], CiphertextBlob=blob, EncryptionContext=context
            )
        return bytes(found["Plaintext"])

    @contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except ModuleNotFoundError:
            detail = "Its library is an extra. Install it with:\n  pip install 'hclk8s[s3]'"
            raise error("The key provider aws_kms is not installed", detail) from None
        except Exception as failure:  # The SDK, and the libraries under it, share no base class.
            from hclk8s.config.fetching.web import without_secrets

            redactor = Redactor()
            redactor.learn(texts_in([self._given.get(name) for name in ("secret_key", "token")]), Secrecy.DERIVED)
            cause = without_secrets(redactor.scrub(str(failure))).rstrip(".")
            raise error("The key provider failed", f"{self.alias}: {cause}.") from None


def to_base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
