"""The running line: tasks, queues and threads, and the state of each part. See `pipeline`."""
