variables {
  name  = "test-ingress"
  rules = [{ host = "shop.example.test", backend = { service = "web", port = "80" } }]
}

run "the_server_accepts_it" {
  assert {
    condition     = output.name == var.name
    error_message = "The object has the given name."
  }
  assert {
    condition     = kubernetes_ingress_v1.this.spec[0].rule[0].http[0].path[0].path == "/"
    error_message = "A rule with no path serves the whole host."
  }
}

run "a_name_that_kubernetes_forbids_is_refused" {
  command = plan
  variables {
    name = "not/a name"
  }
  expect_failures = [var.name]
}
