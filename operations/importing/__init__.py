"""Bring memory in from a file: `files` opens it, `formats` turns it into `records`, `writing` stores them."""
