"""A run and its review as one HTML file, made from the same pieces and sentences as the screens."""
