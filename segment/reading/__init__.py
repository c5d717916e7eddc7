"""From what users pass (images, masks and marks) to pixels."""
