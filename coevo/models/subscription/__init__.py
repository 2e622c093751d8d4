"""The user's own Claude Code or Codex, logged in as it is, serving as a plain model."""
