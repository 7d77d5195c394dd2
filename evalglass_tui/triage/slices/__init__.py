"""Finds slices: groups of examples, defined by their metadata or text, in which a metric's trouble concentrates."""
