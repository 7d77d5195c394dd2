"""What reviews and promotions need of an EvalGlass run: its inputs, saved text, baseline and earlier runs."""
