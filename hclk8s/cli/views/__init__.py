"""How plans, problems, progress and values look to a person."""
