"""Checking the OpenPGP signature on a provider's list of checksums.

Sequoia judges a key as it was when the signature was made. An author who renews a key publishes only its newer
self-signatures, so that Sequoia refuses every earlier release. OpenTofu judges the key as it is now, and so do we.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa
from cryptography.hazmat.primitives.asymmetric.utils import Prehashed, encode_dss_signature

from hclk8s.hcl.diagnostics import error

# The numbers and layouts are those of RFC 9580, sections 5.2.3, 5.5.5 and 9.
_HASHES = {2: hashes.SHA1, 8: hashes.SHA256, 9: hashes.SHA384, 10: hashes.SHA512, 11: hashes.SHA224}
_CURVES = {"2a8648ce3d030107": ec.SECP256R1, "2b81040022": ec.SECP384R1, "2b81040023": ec.SECP521R1}
_RSA, _ECDSA, _EDDSA = (1, 3), 19, 22
_VERSION_4_OF_A_BINARY_FILE = b"\x04\x00"


class Signer(NamedTuple):
    key_id: str
    has_expired: bool


class _Key(NamedTuple):
    """A primary key or a subkey, with the signatures that the primary key has made about it, the newest last."""

    packet: Any
    signatures: list[Any]

    @property
    def may_sign(self) -> bool:
        flags = [each.key_flags for each in self.signatures if each.key_flags]
        return bool(flags[-1].signing if flags else self.signatures)

    @property
    def has_expired(self) -> bool:
        period = self.signatures and self.signatures[-1].key_validity_period
        return bool(period and self.packet.key_created + period < datetime.now(UTC))


def signer_of(content: bytes, signature: bytes, armored_keys: Sequence[str], subject: str) -> Signer:
    """Find the key that made the detached signature. One that is revoked does not count."""
    import pysequoia

    with suppress(RuntimeError):
        made = pysequoia.Sig.from_bytes(signature)
        for certificate in (each for text in armored_keys for each in pysequoia.Cert.split_bytes(text.encode())):
            keys = _keys_of(certificate)
            for key in keys:
                if _is_issuer(key.packet, made) and key.may_sign and _verifies(content, made, certificate, key):
                    is_over = made.expiration is not None and made.expiration < datetime.now(UTC)
                    return Signer(keys[0].packet.key_id.upper(), is_over or key.has_expired or keys[0].has_expired)
    detail = "Its checksums are not signed by any key that the registry gives for it. It was not installed."
    raise error(f"The signature of {subject} is not valid", detail)


def _keys_of(certificate: Any) -> list[_Key]:
    """The keys that are not revoked, the primary first.

    What they say of each other is taken on trust, since whoever could forge that could give another key.
    """
    from pysequoia.packet import PacketPile, SignatureType, Tag

    keys: list[_Key] = []
    for packet in PacketPile.from_bytes(bytes(certificate)):
        if packet.tag in (Tag.PublicKey, Tag.PublicSubkey):
            keys.append(_Key(packet, []))
        elif packet.tag == Tag.Signature and _is_issuer(keys[0].packet, packet):
            if packet.signature_type == SignatureType.KeyRevocation:
                return []
            if packet.signature_type != SignatureType.CertificationRevocation:
                keys[-1].signatures.append(packet)
    return [
        _Key(packet, sorted(signatures, key=lambda each: each.signature_created))
        for packet, signatures in keys
        if not any(each.signature_type == SignatureType.SubkeyRevocation for each in signatures)
    ]


def _is_issuer(key: Any, signature: Any) -> bool:
    return bool(signature.issuer_fingerprint == key.fingerprint or signature.issuer_key_id == key.key_id)


def _verifies(content: bytes, signature: Any, certificate: Any, key: _Key) -> bool:
    import pysequoia
    from pysequoia.packet import PacketPile

    with suppress(RuntimeError):
        return bool(pysequoia.verify(content, lambda _: [certificate], signature=signature).valid_sigs)
    with suppress(InvalidSignature, ValueError, LookupError, OverflowError):
        _verify_at_any_time(content, next(iter(PacketPile.from_bytes(bytes(signature)))).body, key.packet.body)
        return True
    return False


def _verify_at_any_time(content: bytes, signature: bytes, key: bytes) -> None:
    """Check only the mathematics of a signature packet against a key packet, and raise if that fails."""
    algorithm, material = key[5], key[6:]
    if not signature.startswith(_VERSION_4_OF_A_BINARY_FILE) or signature[2] != algorithm:
        raise InvalidSignature
    hashed = signature[: 6 + int.from_bytes(signature[4:6])]
    rest = signature[len(hashed) :]
    # The unhashed subpackets come between, and then two bytes of the digest.
    numbers = list(_integers(rest[2 + int.from_bytes(rest[:2]) + 2 :]))
    hashing = hashes.Hash(_HASHES[signature[3]]())  # type: ignore[abstract, unused-ignore]
    hashing.update(content + hashed + b"\x04\xff" + len(hashed).to_bytes(4))
    digest, prehashed = hashing.finalize(), Prehashed(hashing.algorithm)
    if algorithm in _RSA:
        modulus, exponent = _integers(material)
        value = numbers[0].to_bytes((modulus.bit_length() + 7) // 8)
        rsa.RSAPublicNumbers(exponent, modulus).public_key().verify(value, digest, padding.PKCS1v15(), prehashed)
        return
    r, s = numbers
    curve, point = material[1 : 1 + material[0]].hex(), material[1 + material[0] + 2 :]
    if algorithm == _ECDSA:
        on_curve = ec.EllipticCurvePublicKey.from_encoded_point(_CURVES[curve](), point)  # type: ignore[abstract, unused-ignore]
        on_curve.verify(encode_dss_signature(r, s), digest, ec.ECDSA(prehashed))
    elif algorithm == _EDDSA:
        ed25519.Ed25519PublicKey.from_public_bytes(point[1:]).verify(r.to_bytes(32) + s.to_bytes(32), digest)
    else:
        raise InvalidSignature


def _integers(data: bytes) -> Iterator[int]:
    """Each has its length in bits before it."""
    while data:
        end = 2 + (int.from_bytes(data[:2]) + 7) // 8
        yield int.from_bytes(data[2:end])
        data = data[end:]
