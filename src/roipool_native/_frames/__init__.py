"""Camera frames in: letterboxing, cropping and warping."""
