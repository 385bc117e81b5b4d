"""engram's tools and HTTP routes."""
