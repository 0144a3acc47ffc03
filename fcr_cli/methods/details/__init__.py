"""Small things that a tree misses at its work size: spots, letters and lines."""
