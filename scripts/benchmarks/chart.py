"""The chart of time against image size."""

from matplotlib.figure import Figure

SERIES = {
    "full": ("scikit-learn GaussianMixture", "#b3402a", "o"),
    "sampled": ("the same, fitted on 20,000 pixels", "#dd9a3c", "o"),
    "scikit": ("scikit-learn KMeans", "#8a8a8a", "s"),
    "opencv": ("cv2.kmeans", "#bdbdbd", "s"),
    "faiss": ("faiss K-means", "#5b9a58", "s"),
    "default": ("colorseg, the default", "#1f4e9c", "o"),
    "kmeans": ("colorseg kmeans", "#6fa3e0", "s"),
}


def draw(measured, path):
    figure = Figure((8.5, 4.2), layout="constrained")
    axes = figure.subplots()
    for name, (label, color, marker) in SERIES.items():
        points = [(image["megapixels"], image[name]) for image in measured if name in image]
        axes.loglog(*zip(*points, strict=True), marker, color=color, label=label)
    axes.set(xlabel="megapixels", ylabel="seconds from array to labels (k = 8)")
    axes.set_xticks([0.4, 1, 2, 5, 10, 20])
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
    axes.grid(color="#e6e6e6")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path, dpi=110)
