"""The application: settings, one assembly of a cell, and one use case a file.

It picks the concrete adapters. A use case returns values, and prints nothing.
"""
