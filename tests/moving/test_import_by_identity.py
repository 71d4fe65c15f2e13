"""The identities of the Kubernetes provider 3.1.0, as its kubernetes/resourceidentity.go has them."""

from tests.support.blocks import config_map


def test_typed_blocks_are_imported_and_generated_by_identity(folder, run, by_hand):
    by_hand("create", "configmap", "web", "--from-literal=a=1")
    folder.write(
        config_map()
        + """
        import {
          to       = kubernetes_config_map_v1.web
          identity = { api_version = "v1", kind = "ConfigMap", namespace = "NS", name = "web" }
        }
        import {
          to       = kubernetes_namespace_v1.own
          identity = { api_version = "v1", kind = "Namespace", name = "NS" }
        }
        """
    )
    assert f'imported from "{folder.namespace}/web"' in run("plan", "-generate-config-out=generated.tf").checked().out
    assert folder.settle().counts.imported == 2
