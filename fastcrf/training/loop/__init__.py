"""What happens between steps: dev scores, callbacks, checkpoints and stopping."""
