variables {
  name  = "test-role"
  rules = [{ access = "read", resources = ["pods"] }]
}

run "the_server_accepts_it" {
  assert {
    condition     = output.name == var.name
    error_message = "The object has the given name."
  }
  assert {
    condition     = !contains(kubernetes_role_v1.this[0].rule[0].verbs, "delete")
    error_message = "Read access deletes nothing."
  }
}

run "a_name_that_kubernetes_forbids_is_refused" {
  command = plan
  variables {
    name = "not/a name"
  }
  expect_failures = [var.name]
}
