"""`cairn hook`: what an agent runs when a session starts, a prompt is sent or a file is touched.

Everything here, and everything it imports, uses only the standard library.
"""
