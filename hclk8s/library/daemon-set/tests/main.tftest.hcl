variables {
  name  = "test-daemon-set"
  image = "nginx:1.27"
}

run "the_server_accepts_it" {
  assert {
    condition     = output.name == var.name
    error_message = "The object has the given name."
  }
  assert {
    condition     = kubernetes_daemon_set_v1.this.spec[0].template[0].spec[0].container[0].image == var.image
    error_message = "Each node runs the given image."
  }
}

run "a_name_that_kubernetes_forbids_is_refused" {
  command = plan
  variables {
    name = "not/a name"
  }
  expect_failures = [var.name]
}
