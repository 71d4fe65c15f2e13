"""Connection, discovery, requests and readiness."""
