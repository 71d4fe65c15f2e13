"""Real folders, with OpenTofu's `validate` as the witness: `make folders FOLDERS=FOLDER PLUGINS=MIRROR`.

Each FOLDER/NAME is a module whose calls are all local. Large plugins make OpenTofu slow, so its answer is kept in
NAME/opentofu.json. Delete that after a change.
"""

import json
import os
import socket
from pathlib import Path

import pytest

from tests.support.commands import Cli, Tofu

FOLDERS, PLUGINS = (Path(os.environ[f"HCLK8S_TEST_{each}"]).resolve() for each in ("FOLDERS", "PLUGINS"))


@pytest.fixture(autouse=True)
def _only_loopback():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Use `make folders`, which leaves the network."


def errors_of(tool, folder):
    """Each tool finds some mistakes as early as `init`."""
    result = tool(folder, "init", "-backend=false", f"-plugin-dir={PLUGINS}")
    if result.code:
        return [result.err]
    return [
        f"{each.get('range', {}).get('filename')}: {each['summary']}: {each['detail']}"
        for each in json.loads(tool(folder, "validate", "-json").out)["diagnostics"]
        if each["severity"] == "error"
    ]


@pytest.mark.parametrize("folder", sorted(FOLDERS.glob("*/")), ids=lambda each: each.name)
def test_both_tools_accept_a_folder_or_both_refuse_it(folder):
    answer = folder / "opentofu.json"
    if not answer.exists():
        answer.write_text(json.dumps(errors_of(lambda *words: Tofu()(*words, check=False), folder)))
    theirs, ours = json.loads(answer.read_text()), errors_of(Cli(), folder)
    print(f"OpenTofu finds {len(theirs)} errors, and hclk8s {len(ours)}.", *theirs, "", *ours, sep="\n")
    assert bool(ours) == bool(theirs)
