"""Previewing a release as if the stand-ins that it needs were there, and those in its way were not."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

from hclk8s.base.structs import replace
from hclk8s.cluster.request import object_path
from hclk8s.mapping.objects import Identity
from hclk8s.providers.helm.previews.preview import Attempt
from hclk8s.providers.kubernetes.access.reader import ClusterReader
from hclk8s.providers.stand_ins.expecting import read_object
from hclk8s.providers.stand_ins.kinds import definition_of, guessed_kind, objection_to_kind
from hclk8s.providers.stand_ins.marks import is_stand_in

_IN_WAY = re.compile(r'(\w+) "([^"]+)" in namespace "([^"]*)" exists and cannot be imported')


async def past_obstacle(
    attempt: Attempt, objection: str, missing: Sequence[tuple[str, str]], reader: ClusterReader
) -> Attempt:
    """The attempt as if the missing kinds had their stand-ins, and a stand-in that is in its way had gone."""
    kinds = (guessed_kind(*each, may_be_namespaced=True) for each in missing)
    coming = [definition_of(each) for each in kinds if not objection_to_kind(each, ())]
    gone = set(attempt.gone)
    for kind_name, name, namespace in _IN_WAY.findall(objection):
        for kind in (each.kind for each in await reader.served() if each.kind.name == kind_name):
            if is_stand_in(await read_object(kind, Identity(kind.group, kind.name, namespace, name), reader)):
                gone.add(unquote(object_path(kind, namespace, name)))
    is_further = coming or len(gone) > len(set(attempt.gone))
    return replace(attempt, coming=[*attempt.coming, *coming], gone=gone) if is_further else attempt
