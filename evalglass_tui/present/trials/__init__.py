"""Ontave trials in words."""
