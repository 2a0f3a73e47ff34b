"""What new code must pass before it is published: `replay` and `patches`."""
