"""Image files: their pixels in, and our pictures out."""
