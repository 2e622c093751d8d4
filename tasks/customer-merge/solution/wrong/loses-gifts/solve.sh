#!/bin/bash
# Overlooks the second column by which an order refers to a customer.
grep -v gift_for /solution/merge.sql | python3 /solution/merge.py
