# Two custom resource definitions and a typed object of each, in one apply and with no depends_on.
# Before the definitions exist, plan checks the objects against the schemas in crds.yaml.

resource "kubernetes_manifest" "definition" {
  for_each = {
    for crd in provider::kubernetes::manifest_decode_multi(file("${path.module}/crds.yaml")) : crd.metadata.name => crd
  }
  manifest = each.value
}

resource "kubernetes_placement_binding_v1" "audit" {
  metadata { name = "audit" }
  placement_ref {
    api_group = "cluster.open-cluster-management.io"
    kind      = "Placement"
    name      = "all"
  }
  subjects {
    api_group = "policy.open-cluster-management.io"
    kind      = "Policy"
    name      = "baseline"
  }
}

resource "kubernetes_cluster_workload_resource_mapping_v1" "cron_jobs" {
  metadata { name = "cronjobs.batch" }
  spec {
    versions {
      version     = "*"
      annotations = ".spec.jobTemplate.spec.template.metadata.annotations"
      volumes     = ".spec.jobTemplate.spec.template.spec.volumes"
      containers {
        path          = ".spec.jobTemplate.spec.template.spec.containers[*]"
        name          = ".name"
        env           = ".env"
        volume_mounts = ".volumeMounts"
      }
    }
  }
}
