"""Raw detector heads in, objects out."""
