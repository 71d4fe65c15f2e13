"""Helm releases. The real plugin installs them, and hclk8s inspects what they hold."""
