"""Vectors for meaning: the model, and the background work that keeps them."""
