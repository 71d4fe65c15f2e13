"""Modules in the style of public ones, through the command line and through OpenTofu with the real provider."""

import json
import shutil
from pathlib import Path

from tests.parity.lives import differences, key_of
from tests.support.clusters import unique_name
from tests.support.commands import run

KINDS = "cm,secret,sa,role,rolebinding,quota,limits,netpol,deploy,svc,ingress,hpa,cronjob,pdb"


def copy_of_platform(folder):
    """Its label module is in a git repository."""
    shutil.copytree(Path(__file__).with_name("platform"), folder)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], ["commit", "-m", "First"], ["tag", "v1"]):
        run([*git, *command], folder=folder / "modules").checked()
    main = folder / "main.tf"
    main.write_text(main.read_text().replace("REPOSITORY", (folder / "modules").as_uri()))
    return folder


def test_the_objects_and_outputs_are_opentofus(tmp_path, cli, tofu, kubectl, namespace):
    def objects(name):
        text = json.dumps(kubectl.get(KINDS, "-n", name)["items"]).replace(name, "NS")
        return {key_of(each): each for each in json.loads(text)}

    def outputs(result):
        return {name: each["value"] for name, each in result.json().items()}

    theirs, ours = copy_of_platform(tmp_path / "theirs"), copy_of_platform(tmp_path / "ours")
    other = unique_name()
    kubectl("create", "namespace", other)
    tofu(theirs, "apply", "-auto-approve", f"-var=namespace={other}")
    cli(ours, "init").checked()
    cli(ours, "validate").checked()
    cli(ours, "apply", "-auto-approve", f"-var=namespace={namespace}").checked()

    expected, found = objects(other), objects(namespace)
    assert found.keys() == expected.keys()
    assert len(found) > 15
    assert {key: apart for key in found if (apart := differences(expected[key], found[key]))} == {}
    assert outputs(cli(ours, "output", "-json")) == outputs(tofu(theirs, "output", "-json"))
    cli(ours, "plan", "-detailed-exitcode", f"-var=namespace={namespace}").checked()
    # In OpenTofu's own folder, with its state and the module that its init downloaded.
    cli(theirs, "plan", "-detailed-exitcode", f"-var=namespace={other}").checked()
    cli(theirs, "destroy", "-auto-approve", f"-var=namespace={other}").checked()
    cli(ours, "destroy", "-auto-approve", f"-var=namespace={namespace}").checked()
