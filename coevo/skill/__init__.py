"""Candidates, and the Agent Skills folders that they become."""
