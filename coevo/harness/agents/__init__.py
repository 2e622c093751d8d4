"""The kinds of agent, one in each file. Each follows the protocol `Agent` in rollout.py."""
