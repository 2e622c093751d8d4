#!/bin/bash
# Rounds each invoice's tax once.
python3 "$(dirname "$0")/../../solve.py" rounds-once
