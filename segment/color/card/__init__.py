"""The 24-patch colour card: finding it, and correcting an image by it. It needs OpenCV, so it is imported on demand."""
