"""`cairn connect`: add Cairn to an agent's configuration files, and take it out again."""
