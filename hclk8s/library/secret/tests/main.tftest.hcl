variables {
  name = "test-secret"
  data = { password = "made-up" }
}

run "the_server_accepts_it" {
  assert {
    condition     = output.name == var.name
    error_message = "The object has the given name."
  }
  assert {
    condition     = kubernetes_secret_v1.this.type == "Opaque"
    error_message = "A Secret with plain data is Opaque."
  }
}

run "a_name_that_kubernetes_forbids_is_refused" {
  command = plan
  variables {
    name = "not/a name"
  }
  expect_failures = [var.name]
}
