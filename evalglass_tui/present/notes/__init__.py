"""Presents tags, notes and labels in lists and items, and how far an evaluator agrees with the labels."""
