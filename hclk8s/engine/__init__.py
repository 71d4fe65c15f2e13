"""Graph, diff, plan, apply and import."""
