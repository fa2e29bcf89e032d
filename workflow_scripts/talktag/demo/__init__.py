"""A simulated RadioTalk."""
