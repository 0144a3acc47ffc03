"""From a mask to an alpha with a fine edge, and to the colours of the object alone."""
