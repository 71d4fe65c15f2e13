variables {
  name = "test-config-map"
  data = { mode = "fast" }
}

run "the_server_accepts_it" {
  assert {
    condition     = output.name == var.name
    error_message = "The object has the given name."
  }
  assert {
    condition     = kubernetes_config_map_v1.this.data.mode == "fast"
    error_message = "The data is stored as it is given."
  }
}

run "a_name_that_kubernetes_forbids_is_refused" {
  command = plan
  variables {
    name = "not/a name"
  }
  expect_failures = [var.name]
}
