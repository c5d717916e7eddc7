"""What the reader accepts. Imports nothing, so that the command line can show these at no cost."""

MAX_PIXELS = 1_000_000_000
MAX_BANDS = 16

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".tif", ".tiff", ".btf", ".webp", ".avif"}
    | {".heic", ".heif", ".hif", ".gif", ".bmp", ".pbm", ".pgm", ".ppm", ".pnm"}
)
