"""The process that imports a team's code and replays histories on it."""
