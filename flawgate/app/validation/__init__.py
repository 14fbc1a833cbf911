"""Replaying, qualifying and approving a set-up."""
