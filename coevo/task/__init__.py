"""Task folders: reading them and starting new ones."""
