"""Fast colour segmentation."""
