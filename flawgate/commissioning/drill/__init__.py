"""The fault drill: the real agent, in its own process, against a simulated cell that breaks."""
