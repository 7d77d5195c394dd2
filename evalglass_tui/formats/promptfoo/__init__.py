"""promptfoo output files. Each column, one provider with one prompt, is a run."""
