"""Planting words that occur nowhere else, and searching for them. It shares no code with the redactor."""

import base64
import gzip
import json
import re
from contextlib import suppress
from urllib.parse import quote, quote_plus

#: Each planted word is this, a label of its place, and this again. No spelling escapes a letter or a digit.
_MARK = "zq7x"


def word(place):
    return f"{_MARK}{place}{_MARK}"


def spellings(text):
    found = {text, text.upper(), json.dumps(text)[1:-1], quote(text, safe=""), quote_plus(text)}
    found.add(json.dumps(text)[1:-1].replace("<", "\\u003c").replace(">", "\\u003e").replace("&", "\\u0026"))
    for padding in range(3):
        encoded = base64.b64encode(b"x" * padding + text.encode()).decode()
        found.add(encoded[4:-4])
    return found


def leaks(texts, places, extra=()):
    """By the name of each text, the lines that have a planted word or one of the `extra` secrets, in any spelling."""
    wanted = {each for secret in (*map(word, places), *extra) for each in spellings(secret)}
    pattern = re.compile("|".join(map(re.escape, wanted)))
    found = {
        name: [text[max(each.start() - 60, 0) : each.end() + 20] for each in pattern.finditer(text)]
        for name, text in texts.items()
    }
    return {name: lines for name, lines in found.items() if lines}


def written(folder, besides=()):
    """The text of each file under the folder, unpacked if it is a state of the history."""
    texts = {}
    for path in sorted(folder.rglob("*")):
        name = str(path.relative_to(folder))
        if path.is_file() and "providers" not in path.parts and name not in besides:
            content = path.read_bytes()
            with suppress(ValueError, OSError):
                content = gzip.decompress(content[content.index(b"\x1f\x8b") :])
            texts[name] = content.decode(errors="replace")
    return texts
