"""The routes, by view. docs/api.md describes each."""
