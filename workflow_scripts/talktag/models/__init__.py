"""The learners, and the models fused from them."""
