"""Checking the OpenPGP signature on a provider's list of checksums."""

from collections.abc import Sequence

from hclk8s.hcl.diagnostics import error


def signer_of(content: bytes, signature: bytes, armored_keys: Sequence[str], subject: str) -> str:
    """Return the ID of the key that made the detached signature. A key that has expired since then still counts."""
    import pysequoia

    try:
        keys = [pysequoia.Cert.from_bytes(each.encode()) for each in armored_keys]
        verified = pysequoia.verify(content, lambda _: keys, signature=pysequoia.Sig.from_bytes(signature))
        return str(verified.valid_sigs[0].certificate)[-16:].upper()
    except (RuntimeError, IndexError):
        detail = "Its checksums are not signed by any key that the registry gives for it. It was not installed."
        raise error(f"The signature of {subject} is not valid", detail) from None
