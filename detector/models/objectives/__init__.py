"""What each family of networks is asked to say, and its loss."""
