"""Projects: their names, finding them, and changing them."""
