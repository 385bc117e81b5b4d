"""One module for each part of the console. Views parse, call the same functions as the API, and present."""
