"""Sessions and their logs."""
