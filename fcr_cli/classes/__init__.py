"""Learn classes from a few marked images, and name the regions of others."""
