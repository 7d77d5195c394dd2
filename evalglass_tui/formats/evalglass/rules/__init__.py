"""EvalGlass's rules for authority, gates and fingerprints, as pure functions."""
