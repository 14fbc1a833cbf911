"""Where things are in a frame: zones, the part's pose, the weld's direction. They read no clock."""
