"""A run's searches, and the notes that are made of them."""
