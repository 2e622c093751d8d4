"""Docker: an image for each task, and a container for each sandbox."""
