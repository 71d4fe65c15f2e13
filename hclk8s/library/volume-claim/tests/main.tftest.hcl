variables {
  name = "test-volume-claim"
  size = "1Gi"
}

run "the_server_accepts_it" {
  assert {
    condition     = output.name == var.name
    error_message = "The object has the given name."
  }
  assert {
    condition     = kubernetes_persistent_volume_claim_v1.this.spec[0].resources[0].requests.storage == "1Gi"
    error_message = "It asks for the given size."
  }
}

run "a_name_that_kubernetes_forbids_is_refused" {
  command = plan
  variables {
    name = "not/a name"
  }
  expect_failures = [var.name]
}
