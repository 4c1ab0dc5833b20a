"""Arrays, arithmetics, Gram operators and threads: how the mathematics is computed."""
