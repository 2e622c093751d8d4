"""Verdicts: run a suite, consult an oracle, keep a candidate from steering either. Calls no model."""
