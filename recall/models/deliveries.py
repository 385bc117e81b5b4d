"""Which session received which memory."""
