mock_provider "kubernetes" {}

mock_provider "random" {}

run "error_configured" {
  override_resource {
    target = random_password.a
    values = { length = 3 }
  }
}
