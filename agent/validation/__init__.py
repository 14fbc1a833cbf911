"""Evidence that a set-up works: run against run, and verdicts against the truth."""
