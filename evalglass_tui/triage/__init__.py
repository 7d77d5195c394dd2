"""From a red gate to its cause: failing items, filters, slices and what it would take."""
