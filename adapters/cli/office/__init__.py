"""Work away from the line: judging files, training models and reading the log."""
