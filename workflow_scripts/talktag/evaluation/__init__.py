"""Metrics, intervals and the tables that hold them."""
