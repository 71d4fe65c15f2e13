"""Characters as a reader counts them: grapheme clusters."""

from __future__ import annotations

from collections.abc import Sequence

# Terraform follows Unicode 15.0, where a cluster ends after an Indic virama. Later versions join the next consonant.
_CONJUNCT = r"(?=\p{InCB=Consonant})(?<=\p{InCB=Linker}\p{InCB=Extend}*)"


def graphemes(text: str) -> Sequence[str]:
    if text.isascii() and "\r\n" not in text:
        return text
    import regex

    return [cluster for part in regex.split(_CONJUNCT, text) for cluster in regex.findall(r"\X", part)]
