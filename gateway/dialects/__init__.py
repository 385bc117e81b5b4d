"""Other memory tools' names and reply shapes. A dialect translates; it holds no query and no rule."""
