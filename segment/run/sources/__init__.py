"""An image in memory, a streamed TIFF and a video, behind one interface."""
