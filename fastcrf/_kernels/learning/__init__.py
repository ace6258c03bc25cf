"""Gradients, online updates and the vector arithmetic of L-BFGS."""
