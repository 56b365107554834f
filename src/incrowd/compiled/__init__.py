"""What all compiled kernels share: decorators, threads, random numbers and vector arithmetic."""
