"""Sandboxes: one interface over Docker, bubblewrap and the bare host."""
