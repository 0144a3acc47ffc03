"""Trains the decoder that turns clicks, a box, or nothing at all into a mask."""
