"""The index of a whole catalogue, and the rankings that it gives."""
