variables {
  name       = "test-network-policy"
  selector   = { app = "web" }
  allow_from = []
}

run "the_server_accepts_it" {
  assert {
    condition     = output.name == var.name
    error_message = "The object has the given name."
  }
  assert {
    condition     = contains(kubernetes_network_policy_v1.this.spec[0].policy_types, "Ingress")
    error_message = "An empty list allows nothing in."
  }
}

run "a_name_that_kubernetes_forbids_is_refused" {
  command = plan
  variables {
    name = "not/a name"
  }
  expect_failures = [var.name]
}
