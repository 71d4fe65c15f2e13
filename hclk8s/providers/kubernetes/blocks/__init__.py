"""What one block asks for, whether it is being validated, planned or applied."""
