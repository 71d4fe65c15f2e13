"""Pure decisions about one object: configuration, last applied and live, compared field by field."""
