#!/bin/bash
# Calls again before the wait is over.
python3 /solution/backlog.py impatient
