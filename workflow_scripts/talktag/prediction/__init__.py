"""Putting trained models to work on a whole catalogue."""
