"""A team's saved histories: their index, their files, and how they are captured."""
