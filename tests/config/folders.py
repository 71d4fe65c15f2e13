"""Writing a configuration from one text, in which a line `-- name --` starts each file after main.tf."""

import re
from textwrap import dedent

from hclk8s.config.loader import load_configuration


def write(folder, text):
    """With no text before the first such line, a main.tf that is there stays as it is."""
    parts = ["main.tf", *re.split(r"^-- (.+) --\n", dedent(text), flags=re.MULTILINE)]
    if not parts[1].strip() and (folder / "main.tf").exists():
        del parts[:2]
    for name, content in zip(parts[::2], parts[1::2], strict=True):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
    return folder


def load(folder, text, **keywords):
    return load_configuration(write(folder, text), **keywords)
