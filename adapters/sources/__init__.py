"""Where frames come from: a ZeroMQ feed, or image files."""
