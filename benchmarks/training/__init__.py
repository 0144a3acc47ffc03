"""Training of the weights that `--method tree` uses."""
