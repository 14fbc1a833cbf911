"""Building blocks of the networks, one idea a file. Imports torch and nothing of ours."""
