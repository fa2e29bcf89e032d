"""The subject catalogue and its match with the forum."""
