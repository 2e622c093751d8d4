"""One HTML page about a run, a batch, an evaluation, a test or a bank."""
