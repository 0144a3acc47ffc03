"""What the boundary scores work on: outlines, thinning, matching and soft edge maps."""
