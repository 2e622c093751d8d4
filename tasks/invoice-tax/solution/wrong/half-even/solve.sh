#!/bin/bash
# Rounds a half to the even cent.
python3 "$(dirname "$0")/../../solve.py" half-even
