"""Scores of a segmentation against human ground truth."""
