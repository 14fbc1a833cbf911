"""The frozen values that the rest of the agent passes around. They import nothing else of it."""
