"""Reading and writing: images, label maps, Berkeley data, tables."""
