"""From settings to a working cell: its channels, procedures, link, storage and station."""
