"""Model calls: providers, retries, the journal, replay and caps."""
