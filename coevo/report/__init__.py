"""One HTML page about a run, a batch or an evaluation."""
