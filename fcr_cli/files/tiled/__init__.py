"""Images that are too large to hold: the tiles of unfinished work, and outputs in pieces."""
