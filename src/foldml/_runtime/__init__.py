"""Compilation, the kernel cache, SIMD intrinsics and threads."""
