"""Private local servers, and the story that `pinwatch demo` tells on them."""
