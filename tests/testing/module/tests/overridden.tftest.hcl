mock_provider "kubernetes" {}

mock_provider "random" {}

override_resource {
  target = kubernetes_service_v1.web
  values = { status = [{ load_balancer = [{ ingress = [{ ip = "192.0.2.1", hostname = "h", ip_mode = "VIP" }] }] }] }
}

run "pass_override" {
  override_resource {
    target = terraform_data.a
    values = { id = "one" }
  }
  assert {
    condition     = kubernetes_service_v1.web.status[0].load_balancer[0].ingress[0].ip == "192.0.2.1" && terraform_data.a.id == "one"
    error_message = "No."
  }
}
