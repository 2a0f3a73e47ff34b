"""Stop a release through the manager identity, and hand routing back to the controller."""
