"""What Arc knows of each agent client."""
