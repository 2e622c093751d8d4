"""A task's MCP servers, as a command that any role can run."""
