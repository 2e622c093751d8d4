"""The kinds of grader, one in each file. Each follows the protocol `Grader` in rollout.py."""
