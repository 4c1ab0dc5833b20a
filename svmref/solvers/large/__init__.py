"""What makes large problems fast. It wraps the plain solver, and changes no answer."""
