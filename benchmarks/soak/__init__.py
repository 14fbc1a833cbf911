"""A long run of the real agent through faults at random moments."""
