"""The known mistakes. Each function here proposes the trials that would show one of them."""
