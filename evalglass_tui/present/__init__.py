"""Words, numbers and drawings, shared by the commands and the explorer."""
