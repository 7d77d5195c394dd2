"""Tables with a row for each example: plain ones, whose columns are guessed, and those of two tools that write JSON."""
