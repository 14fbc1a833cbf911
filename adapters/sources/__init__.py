"""Where frames come from: GenICam cameras, ZeroMQ feeds, and image files."""
