mock_provider "kubernetes" {}

mock_provider "random" {}

run "error_check" {
  variables {
    size = 200
  }
}
