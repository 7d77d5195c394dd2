"""The settings file: reading it, applying it to a run, and writing a first one."""
