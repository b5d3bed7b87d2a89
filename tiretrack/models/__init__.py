"""The networks, their weights files, and how they are run on full-size pictures."""
