"""Parent against candidate: the diff, its concerns, saved context and promotion."""
