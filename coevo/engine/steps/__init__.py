"""The steps of the loop. Any of them may be cut short and run again, so each can redo its own writes."""
