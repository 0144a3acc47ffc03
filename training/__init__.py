"""Makes the weights of `--method tree` and `--method deep`. Not installed."""
