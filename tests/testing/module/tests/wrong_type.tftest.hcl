mock_provider "kubernetes" {}

mock_provider "random" {}

run "error_type" {
  command = plan
  variables {
    size = "a"
  }
  expect_failures = [var.size]
}
