"""`pinwatch restore`: bring a build's own workers back, with the rights of the person who asks."""
