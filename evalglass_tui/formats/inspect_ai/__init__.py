"""Inspect AI logs, zipped (.eval) or as one JSON file."""
