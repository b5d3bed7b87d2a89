"""Find discarded tires in drone video."""
