"""Gates, authority and the project, in words."""
