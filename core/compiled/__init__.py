"""What all kernels are built from: threads, vectors and small products."""
