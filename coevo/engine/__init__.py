"""The loop: its graph, state, routes and steps."""
