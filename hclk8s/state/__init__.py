"""The state format, its journal, locks and backends."""
