"""HCL for API objects, as a careful person would write it."""
