"""The roles that a model plays. Each is handed only what it may see."""
