"""Hashing and decrypting passwords."""

from __future__ import annotations

from hclk8s.hcl.calls import CallError
from hclk8s.hcl.functions.encodings import from_base64, from_utf8
from hclk8s.hcl.functions.family import Family, Run, whole
from hclk8s.hcl.types import NUMBER, STRING
from hclk8s.hcl.values import Unknown, Value

FAMILY = Family()

_LOWEST_COST, _DEFAULT_COST, _HIGHEST_COST = 4, 10, 31
_LONGEST_PASSWORD = 72


@FAMILY.define(STRING, NUMBER, returns=STRING)
def bcrypt(run: Run, text: str, *cost: Value) -> Value:
    if len(cost) > 1:
        raise CallError("too many arguments: this function takes one or two", 2)
    rounds = whole(cost[0], 1) if cost else _DEFAULT_COST
    if rounds > _HIGHEST_COST:
        raise CallError(f"the cost cannot exceed {_HIGHEST_COST}", 1)
    if len(text.encode()) > _LONGEST_PASSWORD:
        raise CallError(f"the password cannot be longer than {_LONGEST_PASSWORD} bytes", 0)
    if not run.applying:
        return Unknown(STRING)
    from bcrypt import gensalt, hashpw

    return hashpw(text.encode(), gensalt(_DEFAULT_COST if rounds < _LOWEST_COST else rounds, prefix=b"2a")).decode()


@FAMILY.define(STRING, STRING, returns=STRING)
def rsadecrypt(ciphertext: str, privatekey: str) -> str:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric import padding, rsa
    from cryptography.hazmat.primitives.serialization import load_pem_private_key, load_ssh_private_key

    encrypted = from_base64(ciphertext)
    load = load_ssh_private_key if "BEGIN OPENSSH PRIVATE KEY" in privatekey else load_pem_private_key
    try:
        key = load(privatekey.encode(), None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, rsa.RSAPrivateKey):
        raise CallError("not an RSA private key in PEM format without a passphrase", 1)
    try:
        # With the wrong key OpenSSL returns random bytes rather than an error. Those are seldom UTF-8.
        return from_utf8(key.decrypt(encrypted, padding.PKCS1v15()))
    except (ValueError, CallError):
        raise CallError("failed to decrypt: the key does not fit, or the result is not text") from None
