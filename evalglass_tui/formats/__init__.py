"""One folder for each kind of run that can be read, and the protocol that they follow."""
