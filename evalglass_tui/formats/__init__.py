"""The formats that can be read, each in its own folder, with their base class and their registry."""
