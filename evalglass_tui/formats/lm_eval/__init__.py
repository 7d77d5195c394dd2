"""lm-evaluation-harness results, with the samples files beside them."""
