"""The paper's figures, and the study of our readings of it."""
