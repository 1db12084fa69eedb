"""What changed in the work tree, and whose change it is."""
