variables {
  name     = "test-cron-job"
  image    = "busybox:1.37"
  schedule = "0 3 * * *"
}

run "the_server_accepts_it" {
  assert {
    condition     = output.name == var.name
    error_message = "The object has the given name."
  }
  assert {
    condition     = kubernetes_cron_job_v1.this.spec[0].job_template[0].spec[0].template[0].spec[0].container[0].image == var.image
    error_message = "Each Job runs the given image."
  }
}

run "a_name_that_kubernetes_forbids_is_refused" {
  command = plan
  variables {
    name = "not/a name"
  }
  expect_failures = [var.name]
}
