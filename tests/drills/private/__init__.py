"""The stack that the drills run on when no staging cluster is given."""
