"""The paper's Zenodo archive: reading it, and writing its layout."""
