"""Presents the review of a candidate against its parent."""
