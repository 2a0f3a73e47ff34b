"""Reading a history message, with no workflow code at hand."""
