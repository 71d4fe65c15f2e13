"""Applying A and then B leaves what applying B alone would, allocated values aside."""

import functools
import json
from contextlib import closing

import pytest

from hclk8s import DiagnosticError
from tests.model.api import Api
from tests.model.comparison import differences
from tests.model.pairs import derived_pairs, object_name, parity_pairs, varied_pairs, write_forms
from tests.parity.conftest import schemas  # noqa: F401
from tests.support.folders import Folder


def apply(folder, forms):
    """Where the plan asks for -replace, as for an object that holds data, that is given."""
    write_forms(folder, forms)
    try:
        return folder.attempt(wait=False).errors
    except DiagnosticError as refusal:
        if not all("-replace" in each.detail for each in refusal.diagnostics):
            return refusal.diagnostics
        return folder.attempt(wait=False, replace=tuple(str(each.address) for each in refusal.diagnostics)).errors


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
        problems = list(map(str, apply(updated, {pair.label: pair.second for pair in pairs})))
        if not problems:
            for pair in pairs:
                result, expected = found(updated, pair), found(fresh, pair)
                problems += [f"{pair.label}: {each}" for each in differences(result, expected)]
            problems += [f"{each} has not settled" for each, action in updated.actions().items() if action != "wait"]
    if problems:
        pytest.fail("\n".join(problems), pytrace=False)
