"""Ontave trials: read, rescore and verify."""
