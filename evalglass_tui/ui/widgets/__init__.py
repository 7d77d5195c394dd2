"""Widgets that draw Rich text. They know nothing about runs."""
