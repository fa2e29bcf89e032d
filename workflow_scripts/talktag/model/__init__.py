"""What a trained model is, what it answers, and its folder."""
