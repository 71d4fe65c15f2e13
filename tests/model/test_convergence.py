"""Applying A and then B leaves what applying B alone would, allocated values aside.

Where B omits `replicas`, the live count stays, on purpose. `HARMLESS` lists the other exceptions.
"""

import functools
import json
import re
from contextlib import closing

import pytest

from hclk8s import DiagnosticError
from tests.model.api import Api
from tests.model.comparison import differences
from tests.model.pairs import derived_pairs, object_name, parity_pairs, varied_pairs, write_forms
from tests.parity.conftest import schemas  # noqa: F401
from tests.support.folders import Folder

HARMLESS = re.compile(
    # Server-side apply drops a block that is declared empty and was not. The defaults are in force either way.
    r"deployment--rich--sparse: .*/capabilities is absent|metrics--rich--minimal: spec/behavior/.* is absent"
    # The server copied these from the pod template once, and undeclared labels are never removed.
    r"|(replication|controller-labels)--.*: metadata/labels/"
    # A work queue with one worker ends as a Job with one completion does, so the Job is not run again for that.
    r"|job--once--queue: spec/completions is 1"
)


def apply(folder, forms):
    """The errors. One refusal does not hide the other pairs, and what holds data gets the -replace that it asks for."""
    write_forms(folder, forms)
    replaced, errors = [], []
    while True:
        try:
            applied = folder.attempt(wait=False, replace=addresses(replaced), excludes=addresses(errors))
        except DiagnosticError as refusal:
            found = refusal.diagnostics
            assert None not in addresses(found), str(refusal)
            assert not {*addresses(found)} & {*addresses(errors)}, str(refusal)
            asks = [each for each in found if "would delete what it holds" in each.detail and each not in replaced]
            replaced += asks
            errors += [each for each in found if each not in asks]
        else:
            return [*errors, *applied.errors]


def addresses(diagnostics):
    return tuple({each.address for each in diagnostics})


def test_what_was_applied_before_leaves_no_trace(unstarted_sandbox, schemas, tmp_path_factory):  # noqa: F811
    unstarted_sandbox.up(controllers=False)
    kubeconfig, pairs = unstarted_sandbox.kubeconfig, [*parity_pairs(schemas), *varied_pairs(), *derived_pairs()]
    with closing(Api(kubeconfig)) as api:
        updated, fresh = (Folder(tmp_path_factory.mktemp(each), kubeconfig, api.new_namespace()) for each in "ab")
        listed = functools.cache(api.list)

        def found(folder, pair):
            objects = listed(pair.api_version, pair.kind, folder.namespace if pair.is_namespaced else None)
            text = json.dumps(objects[object_name(folder.namespace, pair.label)])
            return json.loads(text.replace(folder.namespace, "NS"))

        for folder, form in ((fresh, "second"), (updated, "first")):
            errors = apply(folder, {pair.label: getattr(pair, form) for pair in pairs})
            assert not errors, "\n".join(map(str, errors))
        counts = {pair.label: found(updated, pair)["spec"]["replicas"] for pair in pairs if pair.omits_replicas}
        listed.cache_clear()
        errors = apply(updated, {pair.label: pair.second for pair in pairs})
        problems, failed = list(map(str, errors)), {str(each).rpartition(".")[2] for each in addresses(errors)}
        for pair in (each for each in pairs if each.label not in failed):
            expected = found(fresh, pair)
            if pair.omits_replicas:
                expected["spec"]["replicas"] = counts[pair.label]
            problems += [f"{pair.label}: {each}" for each in differences(found(updated, pair), expected)]
    standing = updated.actions(excludes=addresses(errors))
    problems += [f"{address} has not settled" for address, action in standing.items() if action != "wait"]
    if problems := [each for each in problems if not HARMLESS.match(each)]:
        pytest.fail("\n".join(problems), pytrace=False)
