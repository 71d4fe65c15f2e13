"""Token and signing requests, of which only the answer is kept."""
