"""Reading agents' logs as redacted episodes."""
