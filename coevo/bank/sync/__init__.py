"""Sharing a bank through a git remote."""
