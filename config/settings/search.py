"""Search and its models."""
