mock_provider "kubernetes" {
  mock_data "kubernetes_namespace_v1" {
    defaults = { metadata = { uid = "u" } }
  }
}

mock_provider "random" {
  mock_resource "random_password" {
    defaults = { result = "fixed" }
  }
}

run "pass_known_at_plan" {
  command = plan
  assert {
    condition     = length(kubernetes_config_map_v1.web.id) > 3 && random_password.a.result == "fixed" && data.kubernetes_namespace_v1.own.metadata[0].uid == "u"
    error_message = "No."
  }
}

run "pass_no_defaults" {
  assert {
    condition     = kubernetes_service_v1.web.spec[0].type == null && kubernetes_service_v1.web.spec[0].port[0].protocol == null && length(kubernetes_service_v1.web.status) == 0
    error_message = "No."
  }
}

run "pass_computed" {
  assert {
    condition     = kubernetes_service_v1.web.spec[0].port[0].node_port == 0 && length(kubernetes_service_v1.web.spec[0].cluster_ip) > 3 && kubernetes_service_v1.web.metadata[0].generation == 0
    error_message = "No."
  }
}

run "pass_update" {
  variables {
    size = 5
  }
  assert {
    condition     = kubernetes_config_map_v1.web.data.size == "5"
    error_message = "No."
  }
}

run "pass_module" {
  override_module {
    target  = module.greeting
    outputs = { text = "hi" }
  }
  assert {
    condition     = kubernetes_config_map_v1.web.data.greeting == "hi"
    error_message = "No."
  }
}
