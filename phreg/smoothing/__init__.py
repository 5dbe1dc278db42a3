"""Kernels, binning and smoothers. Arrays in, arrays out."""
