"""The command line: one thin file a command, and all the printing.

A command's file holds its options and imports its libraries when it runs, so `--help` is quick.
"""
