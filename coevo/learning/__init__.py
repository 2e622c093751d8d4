"""Improving the skills of a bank from the logs of all who use them."""
