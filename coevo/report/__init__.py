"""One HTML page about a run, a batch, an evaluation or a bank."""
