"""`hclk8s test`."""
