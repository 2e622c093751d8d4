#!/bin/bash
# Takes the last entry of a ticket for its latest.
python3 /solution/backlog.py last-seen
