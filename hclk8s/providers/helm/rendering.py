"""Asking the plugin what it would install. These run on the workers' threads, and change nothing.

The plugin has two ways. Its `helm_template` data source lists hooks, but always renders a first install. Its `manifest`
experiment renders an upgrade, and hands the whole text to a post-renderer, where we keep a copy.
"""

import secrets
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from hclk8s.hcl.values import Unknown, Value, is_known
from hclk8s.plugins.client import Answer, Client
from hclk8s.plugins.schema import ObjectSchema
from hclk8s.providers.helm.changes import RELEASE_TYPE
from hclk8s.providers.helm.connection import with_members
from hclk8s.providers.helm.values import SETTERS, resetting
from hclk8s.providers.hosted.marks import without_write_only

#: After the path of the copy come the user's own post-renderer and its arguments, if there is one.
_COPYING = 'if [ $# = 0 ]; then cat; else "$@"; fi > "$0" && cat "$0"'


class Rendering(NamedTuple):
    text: str
    #: The definitions in the chart's `crds/`, which only a first install creates.
    definitions: str = ""


class RenderError(Exception):
    """The message may quote a secret."""


def with_stand_ins(release: Value) -> Value | None:
    """The release, with new random text for each unknown value that is set by name.

    None if more than that is unknown.
    """
    filled = dict(release)
    for name in SETTERS:
        if isinstance(release.get(name), list):
            filled[name] = [
                each | {"value": f"x{secrets.token_hex(8)}"}
                if isinstance(each, dict) and isinstance(each["value"], Unknown)
                else each
                for each in release[name]
            ]
    return filled if is_known(filled) else None


def as_install(client: Client, release: Value, cluster: Mapping[str, Any]) -> Rendering:
    """`cluster` has the `kube_version` and `api_versions` to render for."""
    schema = client.schema.types["data"]["helm_template"].object
    given = {
        name: each
        for name, each in release.items()
        if name in schema.members and name not in ("id", "timeouts", "set_wo", "postrender")
    }
    given |= {"set_sensitive": [*(release["set_sensitive"] or ()), *(release.get("set_wo") or ())], **cluster}
    config = {
        name: given.get(name, [] if member.is_block and not member.is_single else None)
        for name, member in schema.members.items()
    }
    answer = _checked(
        client.read(
            "helm_template",
            config | {name: None for name in ("manifest", "manifests", "notes", "crds") if name in config},
        )
    )
    return Rendering(answer.value["manifest"] or "", "\n---\n".join(answer.value["crds"] or ()))


def as_upgrade(experimenting: Client, schema: ObjectSchema, prior: Answer, release: Value) -> Rendering:
    own = (
        release["postrender"][0]
        if isinstance(release["postrender"], list) and release["postrender"]
        else release["postrender"]
    )
    with tempfile.TemporaryDirectory(prefix="hclk8s-") as private:
        copy = Path(private, "manifest")
        arguments = ["-c", _COPYING, str(copy), *([own["binary_path"], *(own["args"] or ())] if own else ())]
        config = with_members(schema, resetting(release), "postrender", {"binary_path": "/bin/sh", "args": arguments})
        proposal = {
            name: prior.value[name] if each is None and schema.members[name].computed else each
            for name, each in config.items()
        }
        answer = experimenting.plan(RELEASE_TYPE, prior, without_write_only(schema, proposal), config)
        if not copy.exists():
            _checked(answer)
            raise RenderError("the plugin rendered nothing")
        return Rendering(copy.read_text("utf-8", "replace"))


def _checked(answer: Answer) -> Answer:
    for problem in answer.problems:
        if problem.is_error:
            raise RenderError(f"{problem.summary}: {problem.detail}".rstrip(": "))
    return answer
