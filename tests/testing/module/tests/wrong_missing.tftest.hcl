mock_provider "kubernetes" {}

mock_provider "random" {}

run "error_missing_failure" {
  command         = plan
  expect_failures = [var.size]
}
