"""Talk exports of every age, as one table of comments."""
