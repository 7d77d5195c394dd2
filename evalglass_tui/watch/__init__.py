"""Following runs as they are written, and rerunning on save."""
