variables {
  name    = "test-persistent-volume"
  size    = "1Gi"
  aws_ebs = { id = "vol-0123456789abcdef0" }
}

run "the_server_accepts_it" {
  assert {
    condition     = output.name == var.name
    error_message = "The object has the given name."
  }
  assert {
    condition     = kubernetes_persistent_volume_v1.this.spec[0].persistent_volume_reclaim_policy == "Retain"
    error_message = "The disk outlives its volume."
  }
}

run "a_name_that_kubernetes_forbids_is_refused" {
  command = plan
  variables {
    name = "not/a name"
  }
  expect_failures = [var.name]
}
