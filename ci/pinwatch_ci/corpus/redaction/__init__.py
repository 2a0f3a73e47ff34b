"""Taking private data out of a history. Runners are sent this package, so it needs only temporalio."""
