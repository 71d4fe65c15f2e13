#!/usr/bin/env python3
"""Write the benchmark workload: APPS applications of five objects each, twenty to a namespace.

usage: workload.py DIR APPS

DIR gets one .tf file per namespace, and objects.json, the same objects for `kubectl apply -f`.
Every block is written out, as people write them. `-var image=...` changes the first application alone.
"""

import json
import sys
from pathlib import Path
from string import Template
from typing import Any

APPS_PER_NAMESPACE = 20

HEADER = """\
provider "kubernetes" {}

variable "image" {
  type    = string
  default = "example.test/app:1"
}
"""

NAMESPACE = Template("""\
resource "kubernetes_namespace_v1" "$team" {
  metadata {
    name = "$team"
  }
}
""")

APP = Template("""
resource "kubernetes_config_map_v1" "$app" {
  metadata {
    name      = "$app"
    namespace = kubernetes_namespace_v1.$team.metadata[0].name
  }
  data = {
    LOG_LEVEL = "info"
    URL       = "http://$app.$${kubernetes_namespace_v1.$team.id}:8080"
  }
}

resource "kubernetes_secret_v1" "$app" {
  metadata {
    name      = "$app"
    namespace = kubernetes_namespace_v1.$team.metadata[0].name
  }
  data = {
    token = upper("$app")
  }
}

resource "kubernetes_deployment_v1" "$app" {
  wait_for_rollout = false
  metadata {
    name      = "$app"
    namespace = kubernetes_namespace_v1.$team.metadata[0].name
  }
  spec {
    selector {
      match_labels = { app = "$app" }
    }
    template {
      metadata {
        labels = { app = "$app" }
      }
      spec {
        container {
          name  = "app"
          image = $image
          port {
            container_port = 8080
          }
          env_from {
            config_map_ref {
              name = kubernetes_config_map_v1.$app.metadata[0].name
            }
          }
          resources {
            requests = { cpu = "100m", memory = "128Mi" }
          }
        }
      }
    }
  }
}

resource "kubernetes_service_v1" "$app" {
  metadata {
    name      = "$app"
    namespace = kubernetes_namespace_v1.$team.metadata[0].name
  }
  spec {
    selector = { app = "$app" }
    port {
      port        = 80
      target_port = 8080
    }
  }
}

resource "kubernetes_horizontal_pod_autoscaler_v1" "$app" {
  metadata {
    name      = "$app"
    namespace = kubernetes_namespace_v1.$team.metadata[0].name
  }
  spec {
    min_replicas = 1
    max_replicas = 10
    scale_target_ref {
      api_version = "apps/v1"
      kind        = "Deployment"
      name        = kubernetes_deployment_v1.$app.metadata[0].name
    }
  }
}
""")


def app_objects(team: str, app: str) -> list[dict[str, Any]]:
    labels = {"app": app}
    container = {
        "name": "app",
        "image": "example.test/app:1",
        "ports": [{"containerPort": 8080}],
        "envFrom": [{"configMapRef": {"name": app}}],
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}},
    }
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": app}
    bodies: list[tuple[str, str, dict[str, Any]]] = [
        ("v1", "ConfigMap", {"data": {"LOG_LEVEL": "info", "URL": f"http://{app}.{team}:8080"}}),
        ("v1", "Secret", {"stringData": {"token": app.upper()}}),
        ("apps/v1", "Deployment", {"spec": {"selector": {"matchLabels": labels}, "template": template}}),
        ("v1", "Service", {"spec": {"selector": labels, "ports": [{"port": 80, "targetPort": 8080}]}}),
        (
            "autoscaling/v1",
            "HorizontalPodAutoscaler",
            {"spec": {"minReplicas": 1, "maxReplicas": 10, "scaleTargetRef": target}},
        ),
    ]
    metadata = {"name": app, "namespace": team}
    return [{"apiVersion": version, "kind": kind, "metadata": metadata, **body} for version, kind, body in bodies]


def write(folder: Path, apps: int, prefix: str = "team") -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "main.tf").write_text(HEADER)
    objects: list[dict[str, Any]] = []
    for first in range(0, apps, APPS_PER_NAMESPACE):
        team = f"{prefix}-{first // APPS_PER_NAMESPACE}"
        text = NAMESPACE.substitute(team=team)
        objects.append({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": team}})
        for number in range(first, min(first + APPS_PER_NAMESPACE, apps)):
            image = "var.image" if number == 0 else '"example.test/app:1"'
            text += APP.substitute(team=team, app=f"app-{number}", image=image)
            objects += app_objects(team, f"app-{number}")
        (folder / f"{team}.tf").write_text(text)
    (folder / "objects.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))


if __name__ == "__main__":
    write(Path(sys.argv[1]), int(sys.argv[2]))
