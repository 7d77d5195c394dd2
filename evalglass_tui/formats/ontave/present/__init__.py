"""How Ontave trials are shown, in the explorer and by the commands."""
