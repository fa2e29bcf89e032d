"""What the forum says, without any model."""
