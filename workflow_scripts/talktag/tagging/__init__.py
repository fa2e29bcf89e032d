"""Subjects in, predictions out: the tagger, its stored answers, and the tables that people take away."""
