"""What the formats share whose runs are logs: scores with their text, and no verdict, gate, seal or baseline."""
