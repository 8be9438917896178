"""The benchmark of `--describe`: names for biases in real photos, false names, and repair."""
