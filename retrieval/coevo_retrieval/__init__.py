"""Looking things up without finding the answer: search, fetch, extract, filter, rank. Calls no model."""
