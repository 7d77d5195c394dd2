"""Where the trouble of a metric concentrates: in the metadata, or in the text."""
