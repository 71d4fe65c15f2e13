"""Small states in Terraform's format, for tests that need not run OpenTofu."""

import json

_SOURCES = {"kubectl": "alekc/kubectl"}


def resource(address, *instances):
    """Each instance is its attributes, or a whole instance if it has the key `attributes`."""
    type_name, name = address.split(".")
    provider = type_name.partition("_")[0]
    return {
        "mode": "managed",
        "type": type_name,
        "name": name,
        "provider": f'provider["registry.opentofu.org/{_SOURCES.get(provider, "hashicorp/" + provider)}"]',
        "instances": [each if "attributes" in each else {"attributes": each} for each in instances],
    }


def terraform_state(*resources, serial=5, lineage="theirs"):
    return json.dumps({"version": 4, "lineage": lineage, "serial": serial, "outputs": {}, "resources": resources})
