"""What each command does with one file."""
