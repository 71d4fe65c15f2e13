"""State in the backends that teams share: object stores, PostgreSQL and HTTP."""
