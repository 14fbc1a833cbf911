"""Teaching a network: what each cell should say, the loss, the loop, and measures of the result."""
