variables {
  name  = "test-job"
  image = "busybox:1.37"
}

run "the_server_accepts_it" {
  assert {
    condition     = output.name == var.name
    error_message = "The object has the given name."
  }
  assert {
    condition     = kubernetes_job_v1.this.spec[0].template[0].spec[0].restart_policy == "Never"
    error_message = "A failed pod is not restarted in place."
  }
}

run "a_name_that_kubernetes_forbids_is_refused" {
  command = plan
  variables {
    name = "not/a name"
  }
  expect_failures = [var.name]
}
