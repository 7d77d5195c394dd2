"""Ontave trials: one suite of tasks, run on a parent and a candidate schema."""
