"""Whole runs: header, checks, lists and history."""
