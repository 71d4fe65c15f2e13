"""Planning the change to one object."""
