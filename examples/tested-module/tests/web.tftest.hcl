run "gets_an_address" {
  assert {
    condition     = kubernetes_service_v1.web.spec[0].type == "ClusterIP"
    error_message = "The Service must not be reachable from outside."
  }
}

run "keeps_its_address_when_the_port_changes" {
  variables {
    port = 8080
  }
  assert {
    condition     = output.address == replace(run.gets_an_address.address, ":80", ":8080")
    error_message = "Changing the port must not replace the Service."
  }
}

run "refuses_port_zero" {
  command = plan
  variables {
    port = 0
  }
  expect_failures = [var.port]
}
