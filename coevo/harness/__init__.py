"""Cases, agents, rollouts and graders: an agent does a case in a sandbox, and its result is checked."""
