"""The loss and its gradient, summed on threads or on a cluster."""
