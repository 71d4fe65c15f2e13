"""hclk8s beside OpenTofu and kubectl, on one control plane. Run it with `make bench`."""
