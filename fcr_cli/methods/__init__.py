"""The segmenters. Each takes an 8-bit RGB image at the work size."""
