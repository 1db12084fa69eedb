"""What each command does. A verb returns data and prints nothing."""
