"""Test a program on drawn problems, and shrink and explain what it gets wrong."""
