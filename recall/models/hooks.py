"""What the hooks keep."""
