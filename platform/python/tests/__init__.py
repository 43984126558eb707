"""Tests of an installed wheel. run.sh makes one, and runs them."""
