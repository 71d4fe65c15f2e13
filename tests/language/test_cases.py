"""Whole configurations through the engine, step by step, against what OpenTofu did with them."""

import json

import pytest

from hclk8s.engine.model.changes import Action
from hclk8s.engine.model.options import Mode, PlanOptions, Settings
from hclk8s.hcl.diagnostics import DiagnosticError, Severity
from hclk8s.hcl.plain import to_plain
from hclk8s.hcl.values import marks_within
from hclk8s.operations.project import Project
from tests.language.cases import FOLDER, UNKNOWN, describe_change, read_answers, read_cases


def as_json(value):
    return json.loads(json.dumps(to_plain(value), default=lambda _: UNKNOWN))


def without_empty(parts):
    return {key: each for key, each in parts.items() if each}


def actions(change):
    if change.action is Action.REPLACE:
        return ["create", "delete"] if change.schedule.create_before_destroy else ["delete", "create"]
    return [change.action]


def planned(plan):
    return {
        "changes": {
            str(each.address): describe_change(actions(each), each.moved_from, each.import_id)
            for each in plan.changes
            if each.is_visible
        },
        "planned": {each.name: as_json(each.after) for each in plan.outputs if each.action is not Action.NONE},
    }


def stored(project, outputs):
    records = project.state().records.values()
    return {
        "state": sorted(
            f"{each.address} by {each.provider}" if each.provider else str(each.address) for each in records
        ),
        "outputs": as_json(outputs),
        "sensitive": sorted(name for name, each in outputs.items() if marks_within(each)),
    }


def answer(project, step):
    """What the step did, and its errors or else its warnings."""
    mode = next((each for each in Mode if f"-{each}" in step.flags), Mode.NORMAL)
    options = PlanOptions(mode, step.values("-target"), step.values("-exclude"), step.values("-replace"))
    try:
        plan = project.plan(options)
    except DiagnosticError as failure:
        return {"fails": "plan"}, failure.diagnostics
    if step.command == "plan":
        return planned(plan), plan.warnings
    applied = project.apply(plan)
    found = planned(plan) | stored(project, applied.outputs) | {"fails": "apply" if applied.errors else ""}
    return found, applied.errors or [*plan.warnings, *applied.warnings]


def every_case():
    for path in sorted(FOLDER.glob("*.txt")):
        answers = read_answers(path)
        for case in read_cases(path):
            yield pytest.param(case, answers.get(case.name, []), id=f"{path.stem}: {case.name}")


@pytest.mark.parametrize(("case", "answers"), list(every_case()))
def test_each_step_does_what_opentofu_did(case, answers, tmp_path, request):
    namespace, environ = "NS", {}
    if case.needs_cluster:
        namespace = request.getfixturevalue("namespace")
        environ = {"KUBECONFIG": str(request.getfixturevalue("kubeconfig"))}
    for number, (step, recorded) in enumerate(zip(case.steps, answers, strict=True), 1):
        assert all(recorded.get(key) != each for key, each in step.differences.items()), "no longer a difference"
        theirs = without_empty(recorded | step.differences)
        step.prepare(tmp_path, namespace)
        variables = [tuple(each[1:].split("=", 1)) for each in step.flags if each.startswith("-var")]
        with Project(tmp_path, Settings(environ=environ | step.environ), variables=variables) as project:
            found, diagnostics = answer(project, step)
            if "fails" not in theirs:
                assert not [each for each in project.validate() if each.severity is Severity.ERROR]
        said = "\n".join(map(str, diagnostics))
        ours = {"step": step.line} | without_empty(found)
        assert json.loads(json.dumps(ours).replace(namespace, "NS")) == theirs, f"step {number}\n{said}"
        for message in step.messages:
            assert message in said
