"""Whether a skill helps a fresh agent, and why."""
