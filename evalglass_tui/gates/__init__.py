"""Gates for any format: deciding one, what it would take to pass, and what other settings would give."""
