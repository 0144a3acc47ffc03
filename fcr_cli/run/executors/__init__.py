"""Where the images of a batch, or the tiles of a large one, are worked on."""
