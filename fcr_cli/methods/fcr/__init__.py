"""Mignotte's FCR: K-means on local histograms in six colour spaces, fused and merged."""
