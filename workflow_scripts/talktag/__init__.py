"""Turn a citizen-science forum into a tagger for its images."""
