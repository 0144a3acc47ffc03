"""From clicks or a box to the mask of an object."""
