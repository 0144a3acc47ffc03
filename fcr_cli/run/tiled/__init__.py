"""An image that is too large to hold, from its file to its outputs, tile by tile."""
