#!/bin/bash
# Reads only the first page.
python3 /solution/backlog.py first-page
