"""The story that `pinwatch demo` tells on a private local server."""
