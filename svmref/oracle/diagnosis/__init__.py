"""Why an answer fails: the known mistakes, each beside its test. Start with `causes`."""
