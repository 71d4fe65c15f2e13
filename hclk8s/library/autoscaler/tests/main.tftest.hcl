variables {
  name   = "test-autoscaler"
  target = { kind = "Deployment", name = "web" }
  max    = 4
}

run "the_server_accepts_it" {
  assert {
    condition     = output.name == var.name
    error_message = "The object has the given name."
  }
  assert {
    condition     = kubernetes_horizontal_pod_autoscaler_v2.this.spec[0].min_replicas == 1
    error_message = "The server keeps at least one pod."
  }
}

run "a_name_that_kubernetes_forbids_is_refused" {
  command = plan
  variables {
    name = "not/a name"
  }
  expect_failures = [var.name]
}
