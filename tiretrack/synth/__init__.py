"""Labelled tires, and things that look like them, rendered onto pictures of the ground."""
