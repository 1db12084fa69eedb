"""What stands at a gate, and how a gate is passed."""
