"""What every layer shares: errors, settings, limits, sizes and pixels."""
