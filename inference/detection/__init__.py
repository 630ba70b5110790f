"""Detection statistics for many trials at once, and the curves that compare them."""
