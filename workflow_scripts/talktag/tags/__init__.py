"""From the tags that volunteers typed to the targets that models learn."""
