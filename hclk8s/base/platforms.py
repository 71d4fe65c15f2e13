"""This machine, as Go and Terraform name it."""

import platform

_GO_NAMES = {"x86_64": "amd64", "aarch64": "arm64"}


def this_platform() -> str:
    machine = platform.machine().lower()
    return f"{platform.system().lower()}_{_GO_NAMES.get(machine, machine)}"
