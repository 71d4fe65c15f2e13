"""Terraform's lifecycle: the graph, plan, apply and the gate. What a resource is, only its provider knows."""
