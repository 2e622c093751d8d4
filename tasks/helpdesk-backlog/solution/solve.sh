#!/bin/bash
python3 /solution/backlog.py
