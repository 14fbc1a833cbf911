"""Label formats, one a file. Each reader says what it knows of an image, or None."""
