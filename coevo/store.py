"""How coevo keeps things on disk."""

FORMAT = 2
"""The version of all that users store. Whatever was written in an earlier one must go on opening."""
