"""Reading exported history files. Runners are sent this package, so it needs only temporalio."""
