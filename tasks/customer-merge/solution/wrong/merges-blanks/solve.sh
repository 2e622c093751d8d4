#!/bin/bash
# Takes customers with no address for the same.
sed "s/trim(email) <> ''/true/" /solution/merge.sql | python3 /solution/merge.py
