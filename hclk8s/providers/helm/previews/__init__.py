"""Finding out from Helm itself what an install or an upgrade would write."""
