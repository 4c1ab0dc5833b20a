"""Mutation testing, of the book's listings and of the package."""
