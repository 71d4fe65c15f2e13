"""Reading the whole configurations in cases/, and OpenTofu's recorded answers beside them.

A case starts with `== name`. Text is written to main.tf, or to the file that a line `-- name --` starts, in place of
what was there. `$ plan FLAGS` or `$ apply FLAGS` is a step, which may begin with `NAME=value` for the environment; a
case with no step has one `$ apply`. Each `! text` after a step is a part of our error, or else of our warnings.
`NS` stands for a new namespace. A line `~ Why. {JSON}` after a step gives the parts of the answer in which we
knowingly differ from OpenTofu.
"""

import json
import re
import shlex
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from tests.config.folders import write

FOLDER = Path(__file__).with_name("cases")
UNKNOWN = "(unknown)"


class Step(NamedTuple):
    files: str
    line: str
    environ: dict
    command: str
    flags: list
    messages: list
    differences: dict

    def prepare(self, folder, namespace):
        write(folder, re.sub(r"\bNS\b", namespace, self.files))

    def values(self, flag):
        return tuple(each.partition("=")[2] for each in self.flags if each.partition("=")[0] == flag)


class Case(NamedTuple):
    name: str
    steps: list
    needs_cluster: bool


def read_cases(path):
    _, *parts = re.split(r"^== (.+)\n", path.read_text(encoding="utf-8"), flags=re.MULTILINE)
    for name, text in zip(parts[::2], parts[1::2], strict=True):
        pieces = re.split(r"^\$ (.+)\n((?:[!~] .+\n)*)", text, flags=re.MULTILINE)[:-1] or [text, "apply", ""]
        steps = list(map(_step, pieces[::3], pieces[1::3], pieces[2::3]))
        yield Case(name, steps, bool(re.search(r"\bNS\b", text)))


def _step(files, line, remarks):
    words = shlex.split(line)
    settings = list(takewhile(lambda word: "=" in word, words))
    command, *flags = words[len(settings) :]
    environ = dict(each.split("=", 1) for each in settings)
    messages = re.findall(r"^! (.+)", remarks, flags=re.MULTILINE)
    differences = re.search(r"^~ .+?(\{.+)", remarks, flags=re.MULTILINE)
    return Step(files, line, environ, command, flags, messages, json.loads(differences[1]) if differences else {})


def read_answers(path):
    """For each case of the file, an answer for each step."""
    answers = {}
    for line in path.with_suffix(".jsonl").read_text(encoding="utf-8").splitlines():
        answer = json.loads(line)
        answers.setdefault(answer.pop("case"), []).append(answer)
    return answers


def describe_change(actions, moved_from, import_id):
    return ", ".join([*actions, *[f"from {moved_from}"] * bool(moved_from), *[f"import {import_id}"] * bool(import_id)])
