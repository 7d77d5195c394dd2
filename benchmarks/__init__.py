"""Speed and memory, each measured beside its baseline. Run with `make bench`."""
