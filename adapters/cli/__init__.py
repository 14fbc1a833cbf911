"""The command line, one file a command, and the only place that picks concrete classes.

A command's file holds its options and imports its libraries when it runs, so `--help` is quick.
"""
