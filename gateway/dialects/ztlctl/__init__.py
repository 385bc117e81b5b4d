"""ztlctl's tools."""
