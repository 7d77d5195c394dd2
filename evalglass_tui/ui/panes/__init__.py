"""The panes that tabs show."""
