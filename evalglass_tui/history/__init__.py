"""Each item of a run, followed back through the runs before it."""
