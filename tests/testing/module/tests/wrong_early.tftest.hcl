mock_provider "kubernetes" {}

mock_provider "random" {}

run "error_before_apply" {
  variables {
    size = 0
  }
  expect_failures = [var.size]
}
