"""Where a team's code is run: this interpreter, another, or an image."""
