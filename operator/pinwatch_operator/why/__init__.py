"""`pinwatch why`: what one run waits for, and what keeps one build alive."""
