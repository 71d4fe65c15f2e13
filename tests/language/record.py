"""Ask OpenTofu what each step of each case does: `python -m tests.language.record [FILE.txt ...]`.

Cases with Kubernetes resources use the sandbox that HCLK8S_TEST_SANDBOX names.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from hclk8s.config.addresses import format_key
from hclk8s.sandbox.control import Sandbox
from tests.language.cases import FOLDER, UNKNOWN, describe_change, read_cases
from tests.support.clusters import unique_name
from tests.support.commands import Kubectl, Tofu


def with_unknowns(value, unknown):
    if unknown is True:
        return UNKNOWN
    if isinstance(unknown, dict) and unknown:
        return {key: with_unknowns(value.get(key), unknown.get(key)) for key in {**value, **unknown}}
    return list(map(with_unknowns, value, unknown)) if isinstance(unknown, list) and unknown else value


def planned(plan):
    changes = {
        each["address"]: describe_change(
            each["change"]["actions"], each.get("previous_address"), each["change"].get("importing", {}).get("id")
        )
        for each in plan.get("resource_changes", ())
    }
    outputs = {
        name: with_unknowns(each.get("after"), each.get("after_unknown"))
        for name, each in plan.get("output_changes", {}).items()
        if each["actions"] != ["no-op"]
    }
    return {"changes": {name: each for name, each in changes.items() if each != "no-op"}, "planned": outputs}


def stored(folder):
    path = folder / "terraform.tfstate"
    state = json.loads(path.read_text() or "{}") if path.exists() else {}
    instances = []
    for resource in state.get("resources", ()):
        name = f"{resource.get('module', '')}.{resource['type']}.{resource['name']}".lstrip(".")
        for each in resource["instances"] if resource["mode"] == "managed" else ():
            provider = resource.get("provider") or each["provider"]
            provider = provider.replace('provider["registry.opentofu.org/hashicorp/kubernetes"]', "kubernetes")
            suffix = "" if resource["type"] == "terraform_data" else f" by {provider}"
            instances.append(name + format_key(each.get("index_key")) + suffix)
    outputs = state.get("outputs", {})
    return {
        "state": sorted(instances),
        "outputs": {name: each["value"] for name, each in outputs.items()},
        "sensitive": sorted(name for name, each in outputs.items() if each.get("sensitive")),
    }


def failure(stage, result):
    """OpenTofu's own words are shown, so that a case that fails for an unintended reason is noticed."""
    print("   ", stage, *(line for line in result.err.splitlines() if line.startswith("Error")), file=sys.stderr)
    return {"fails": stage}


def answer(tofu, folder, step):
    def run(*args):
        return tofu(folder, *args, env=step.environ, check=False)

    if ("source" in step.files or "kubernetes" in step.files) and (result := run("init")).code:
        return failure("plan", result)
    if (result := run("plan", "-input=false", "-out=plan", *step.flags)).code:
        return failure("plan", result)
    found = planned(run("show", "-json", "plan").json())
    if step.command == "plan":
        return found
    result = run("apply", "-input=false", "plan")
    return found | stored(folder) | (failure("apply", result) if result.code else {})


def record(path):
    lines = []
    for case in read_cases(path):
        print(case.name, file=sys.stderr)
        kubeconfig, namespace = None, unique_name()
        if case.needs_cluster:
            kubeconfig = Sandbox(Path(os.environ["HCLK8S_TEST_SANDBOX"])).kubeconfig
            Kubectl(kubeconfig)("create", "namespace", namespace)
        with tempfile.TemporaryDirectory() as name:
            folder, tofu = Path(name), Tofu(kubeconfig)
            (folder / ".terraform").mkdir()  # only some folders need init
            for step in case.steps:
                step.prepare(folder, namespace)
                found = {key: each for key, each in answer(tofu, folder, step).items() if each}
                lines.append(json.dumps({"case": case.name, "step": step.line} | found).replace(namespace, "NS") + "\n")
    path.with_suffix(".jsonl").write_text("".join(lines))


if __name__ == "__main__":
    for each in map(Path, sys.argv[1:]) if sys.argv[1:] else sorted(FOLDER.glob("*.txt")):
        record(each)
