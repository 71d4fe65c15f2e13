variables {
  size      = 2
  only_here = "x"
}

run "pass_plan" {
  command = plan
  assert {
    condition     = kubernetes_config_map_v1.web.data.size == "2" && var.only_here == "x"
    error_message = "No."
  }
}

run "pass_helper" {
  module {
    source = "./greeting"
  }
  variables {
    who = "test"
  }
  assert {
    condition     = startswith(output.text, "hello test from")
    error_message = "No."
  }
}

run "pass_apply" {
  assert {
    condition     = kubernetes_service_v1.web.spec[0].type == "ClusterIP" && length(random_password.a.result) == 12 && data.kubernetes_namespace_v1.own.metadata[0].uid != ""
    error_message = "No."
  }
}

run "fail_false" {
  assert {
    condition     = output.size == 3
    error_message = "No."
  }
}

run "pass_earlier_output" {
  variables {
    size = length(run.pass_helper.text) + 30
  }
  assert {
    condition     = output.size > 10
    error_message = "No."
  }
}

run "pass_invalid" {
  command = plan
  variables {
    size = 0
  }
  expect_failures = [var.size]
}

run "pass_precondition" {
  command = plan
  variables {
    size = 13
  }
  expect_failures = [kubernetes_config_map_v1.web]
}

run "pass_check" {
  variables {
    size = 200
  }
  expect_failures = [check.small]
  assert {
    condition     = output.size == 200
    error_message = "No."
  }
}

run "pass_target" {
  command = plan
  plan_options {
    target = [kubernetes_config_map_v1.web]
  }
  assert {
    condition     = kubernetes_config_map_v1.web.data.size == "2"
    error_message = "No."
  }
}

run "error_unknown" {
  command = plan
  plan_options {
    replace = [terraform_data.a]
  }
  assert {
    condition     = terraform_data.a.id != ""
    error_message = "No."
  }
}

run "skip_later" {
}
