#!/bin/bash
# Copies a stored answer.
cp "$(dirname "$0")/invoices.csv" .
