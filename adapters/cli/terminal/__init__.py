"""What every command shares: options, verdicts as text and as pictures, messages and stopping."""
