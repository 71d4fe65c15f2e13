variables {
  name  = "test-stateful-set"
  image = "postgres:17"
}

run "the_server_accepts_it" {
  assert {
    condition     = output.name == var.name
    error_message = "The object has the given name."
  }
  assert {
    condition     = output.scale_target.kind == "StatefulSet"
    error_message = "An autoscaler can be pointed at it."
  }
}

run "a_name_that_kubernetes_forbids_is_refused" {
  command = plan
  variables {
    name = "not/a name"
  }
  expect_failures = [var.name]
}
