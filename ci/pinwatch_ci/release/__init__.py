"""From a repository to a pull request: `init`, `publish` and `bump`."""
