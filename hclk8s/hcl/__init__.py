"""HCL syntax, values, evaluation, functions and writing."""
