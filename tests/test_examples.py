"""Each example applies with no variables, then plans empty, and is destroyed."""

import shutil
from pathlib import Path

import pytest

from tests.support.plugins import HELM_3, SMALL, plugin_flags

EXAMPLES = Path(__file__).parent.parent / "examples"

# For each example, kubectl's arguments for some object that it makes.
MADE = {
    "autoscaler": ["horizontalpodautoscaler/terraform-example"],
    "custom-resources": ["placementbinding/audit", "clusterworkloadresourcemapping/cronjobs.batch"],
    "generated-secrets": ["--namespace=generated-secrets", "secret/database", "secret/web-tls"],
    "helm": ["--namespace=helm-example", "deployment/web", "secret/web"],
    "library": ["--namespace=shop", "deployment/web", "statefulset/db", "ingress/web", "networkpolicy/db"],
    "safety-net": ["deployment/shop", "configmap/shop-settings"],
    "teams": ["--namespace=team-payments", "resourcequota/team", "rolebinding/editors", "namespace/team-search"],
    "tested-module": ["service/tested-web"],
    "web-app": ["--namespace=web-app", "deployment/web", "secret/web", "horizontalpodautoscaler/web"],
}


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.iterdir() if path.is_dir()))
def test_example(name, cli, kubectl, tmp_path):
    folder = shutil.copytree(EXAMPLES / name, tmp_path / name, ignore=shutil.ignore_patterns("state", ".*"))
    cli(folder, "init", *plugin_flags(SMALL, HELM_3)).checked()
    try:
        assert "will not start" not in cli(folder, "apply", "-auto-approve").checked().err
        kubectl("get", *MADE[name])
        cli(folder, "plan", "-detailed-exitcode").checked()
    finally:
        destroyed = cli(folder, "destroy", "-auto-approve")
    destroyed.checked()
    assert kubectl.run("get", *MADE[name], "--ignore-not-found", "--output=name").out == ""


def test_the_shop_is_under_sixty_lines():
    assert sum(len(path.read_text().splitlines()) for path in (EXAMPLES / "library").glob("*.tf")) < 60
