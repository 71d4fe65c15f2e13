"""What one instance of a block asks for, whether it is being validated, planned or applied."""
