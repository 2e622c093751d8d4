"""The loop: its graph, its state, its steps and the judging that they rest on."""
