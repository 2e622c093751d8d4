"""coevo's own checks of a candidate, which no model writes."""
