"""The ports, over HTTP and SQL. Each adapter turns the errors of its library into those of `ports`."""
