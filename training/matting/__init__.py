"""Trains the network that turns the border of a mask into an alpha."""
