"""What happened across tasks."""
