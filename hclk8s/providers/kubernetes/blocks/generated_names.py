"""Names for the objects that give only a prefix."""

import secrets

#: As the API server makes them: no vowels, and no digits that pass for letters.
_SUFFIX_LETTERS = "bcdfghjklmnpqrstvwxz2456789"
_SUFFIX_LENGTH = 5
_LONGEST_NAME = 63


def generated_name(prefix: str) -> str:
    """Made here and not by the server, so that the journal can hold the name before the object exists."""
    suffix = "".join(secrets.choice(_SUFFIX_LETTERS) for _ in range(_SUFFIX_LENGTH))
    return prefix[: _LONGEST_NAME - _SUFFIX_LENGTH] + suffix
