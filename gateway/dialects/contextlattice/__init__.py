"""ContextLattice's tools and HTTP routes."""
