"""The one place that decides whether something may be deleted."""
