"""Finds what a versioned deploy has stranded, and brings it back."""
