"""What is accepted. Imports nothing, so that the command line can show these at no cost."""

MAX_PIXELS = 1_000_000_000
MAX_BANDS = 16  # that decide the classes
MAX_CHANNELS = 512  # of an image from which some are chosen
MAX_CLASSES = 254  # labels are bytes, and 254 and 255 mean unsure and not counted
LARGEST_VALUE = 1e12  # squares and their weighted sums must fit float32

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".tif", ".tiff", ".btf", ".webp", ".avif"}
    | {".heic", ".heif", ".hif", ".gif", ".bmp", ".pbm", ".pgm", ".ppm", ".pnm", ".svs", ".ndpi"}
    | {".scn", ".qptiff", ".bif", ".lsm", ".stk", ".ptif", ".tf2", ".tf8"}
)
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".wmv"}
    | {".flv", ".ogv", ".y4m"}
)
