"""The arithmetic of a layer: compiled for the CPU, and in plain torch for any device."""
