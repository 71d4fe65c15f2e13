"""Installs the programs that `make charts` needs, before it leaves the network."""

from hclk8s.sandbox.programs import install
from hclk8s.sandbox.toolsets import CONTROL_PLANE
from tests.support.plugins import HELM_3

if __name__ == "__main__":
    install(CONTROL_PLANE)
    install(HELM_3)
