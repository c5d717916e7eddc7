"""The job of each command."""
