"""Topics of the forum and their labels, after Sorodoc et al. 2017."""
