"""What a run leaves on disk, and how a skill gets out of it."""
