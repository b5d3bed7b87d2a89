"""What a field team gets: numbered tires, their tables and map files, the page, and its reviews."""
