"""A reader for each agent's format of log, and for each kind of folder that holds logs."""
