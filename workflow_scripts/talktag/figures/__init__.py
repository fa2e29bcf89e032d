"""The paper's figures, drawn for any data set."""
