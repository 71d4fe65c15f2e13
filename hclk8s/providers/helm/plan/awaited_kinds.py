"""Previewing a release whose chart uses a kind that another block or release brings, with no reference to say so."""

import re
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

from hclk8s.base.structs import replace
from hclk8s.engine.run.context import Phase, RunContext
from hclk8s.engine.run.walk import Postponed, Round
from hclk8s.mapping.objects import ApiObject
from hclk8s.providers.helm.installed.coming_kinds import kinds_of
from hclk8s.providers.helm.previews.preview import Attempt, HelmError
from hclk8s.providers.kubernetes.access.reader import ClusterReader, built_in_kind

Result = TypeVar("Result")

_MISSING = re.compile(r'no matches for kind "(?P<kind>[^"]+)" in version "(?P<api_version>[^"]+)"')


async def with_awaited_kinds(
    preview: Callable[[Attempt], Awaitable[Result]],
    attempt: Attempt,
    definitions: Callable[[], Iterable[ApiObject]],
    walk_round: Round,
    reader: ClusterReader,
    run: RunContext,
) -> tuple[Result, bool]:
    """Also return whether it waits for one of the `definitions`, which are those that have been planned so far.

    Raises `Postponed` while the rest of the walk may yet bring one.
    """
    waits = False
    while True:
        try:
            return await preview(attempt), waits
        except HelmError as failure:
            named = {(each["api_version"], each["kind"]) for each in _MISSING.finditer(str(failure))}
            missing = {each for each in named - _served_by(attempt.coming) if not built_in_kind(*each)}
            whole = ({"kind": "CustomResourceDefinition"} | each for each in definitions())
            if coming := [each for each in whole if missing & _served_by([each])]:
                attempt, waits = replace(attempt, coming=[*attempt.coming, *coming]), True
                continue
            if missing and walk_round is not Round.LAST and run.phase is Phase.PLAN:
                raise Postponed from None
            if run.pretences is None:
                raise
            from hclk8s.providers.stand_ins.previews import past_obstacle

            if (further := await past_obstacle(attempt, str(failure), sorted(missing), reader)) is attempt:
                raise
            attempt = further


def _served_by(definitions: Iterable[ApiObject]) -> set[tuple[str, str]]:
    return {(kind.api_version, kind.name) for each in definitions for kind in kinds_of(each)}
