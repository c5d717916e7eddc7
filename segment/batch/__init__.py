"""Many files at once: finding them, sharing out the work, and keeping an output folder in order."""
