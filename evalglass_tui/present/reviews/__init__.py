"""A candidate against its parent."""
