"""Letting a sandbox that has no network reach some hosts, through a proxy on this machine."""
