"""Parent against candidate: the diff, and the concerns that hold for any format."""
