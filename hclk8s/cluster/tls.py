"""Certificates and keys, from a kubeconfig entry to a TLS context, without a file of ours on disk."""

import base64
import hashlib
import os
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from hclk8s.cluster.kubeconfig import Entry
from hclk8s.hcl.diagnostics import error

_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----([A-Za-z0-9+/=\s]*)-----END CERTIFICATE-----")
_PEM_ADVICE = "It must be PEM text: base64-encoded in a kubeconfig, and decoded, as by base64decode(), in an argument."


class KeyPair(NamedTuple):
    certificate: bytes
    key: bytes

    def __repr__(self) -> str:
        return "KeyPair(...)"


def read_pem(entry: Entry, key: str) -> bytes:
    """What an entry holds under `KEY-data`, or in the file that `KEY` names; empty if it has neither."""
    try:
        if f"{key}-data" in entry:
            return base64.b64decode(entry[f"{key}-data"])
        return Path(entry[key]).read_bytes() if key in entry else b""
    except ValueError:
        raise error(f"Invalid {key}-data in the kubeconfig", "It is not base64.") from None
    except OSError as failure:
        raise error(f"Cannot read the kubeconfig's {key}", f"{entry[key]}: {failure.strerror}.") from None


def client_key_pair(user: Entry) -> KeyPair | None:
    pair = KeyPair(read_pem(user, "client-certificate"), read_pem(user, "client-key"))
    if pair.certificate and not pair.key:
        raise error("The client certificate has no key", "Set client_key, or the kubeconfig's client-key.")
    return pair if pair.certificate else None


class Trust:
    """How to verify the server's certificate."""

    def __init__(self, cluster: Entry) -> None:
        self.insecure = bool(cluster.get("insecure-skip-tls-verify"))
        pem = read_pem(cluster, "certificate-authority")
        if pem and self.insecure:
            raise error("Both a certificate authority and insecure are set", "Remove one: they contradict each other.")
        try:
            self._authorities = b"".join(map(base64.b64decode, _CERTIFICATE.findall(pem)))
            if pem:
                ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=self._authorities)
        except (ssl.SSLError, ValueError):
            raise error("Invalid cluster CA certificate", _PEM_ADVICE) from None

    @property
    def digest(self) -> str:
        """The same however the authority's text is wrapped or stored."""
        return hashlib.sha256(self._authorities).hexdigest() if self._authorities else ""

    def context(self, pair: KeyPair | None) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        # As in Go, an intermediate or the server's own certificate may serve as the authority.
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        if self.insecure:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        elif self._authorities:
            context.load_verify_locations(cadata=self._authorities)
        else:
            context.load_default_certs()
        if pair:
            try:
                with _as_path(pair.certificate) as certificate, _as_path(pair.key) as key:
                    context.load_cert_chain(certificate, key, password="")
            except OSError:
                advice = f"The key must belong to the certificate and have no passphrase. {_PEM_ADVICE}"
                raise error("Invalid client certificate or key", advice) from None
        return context


@contextmanager
def _as_path(content: bytes) -> Iterator[str]:
    """`ssl` loads keys only by path. A pipe has one, and leaves nothing behind when the process is killed."""
    reader, writer = os.pipe()
    try:
        os.set_blocking(writer, False)  # What overflows a pipe is no key; fail to parse it rather than hang.
        with open(writer, "wb", buffering=0) as stream:
            stream.write(content)
        yield f"/dev/fd/{reader}"
    finally:
        os.close(reader)
