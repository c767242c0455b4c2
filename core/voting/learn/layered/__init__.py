"""Learning a layered network on the CPU, with kernels in place of autograd."""
