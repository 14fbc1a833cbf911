"""The operating system: child processes, signals, systemd, memory and standard error."""
