#!/bin/bash
python3 /solution/merge.py < /solution/merge.sql
