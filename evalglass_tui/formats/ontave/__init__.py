"""Ontave trials."""
