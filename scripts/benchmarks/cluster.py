"""What one file and one task cost, from which the limits of a large cluster follow."""

import pickle
import tempfile
import time
from functools import partial
from pathlib import Path

from distributed import Client, LocalCluster

from benchmarks.folders import copies
from benchmarks.measure import figure, near_12_megapixels, seconds
from segment import fit_files, fit_model, segment_files
from segment.base.journal import Journal
from segment.base.settings import Reading
from segment.base.workers import Workers
from segment.color.histogram import HistogramPool
from segment.run.sources.loading import load_pixels


def run(data):
    small, large = sorted((data / "bsds500" / "images").rglob("*.jpg")), near_12_megapixels(data)
    model = fit_model(large)
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        folders = {"0.15 MP": copies(small, work / "small"), "11 MP": copies([large], work / "large", 8)}
        for size, folder in folders.items():
            files = sorted(folder.iterdir())
            out, one = f"{folder}-out", {"jobs": 1, "threads": 1}
            label = partial(segment_files, folder, out, model=model, save="segmented", force=True, **one)
            for case, call in (("labelling", label), ("counting", partial(fit_files, folder, **one))):
                figure(f"one worker {case} a {size} file", 1000 * seconds(call, 1)[0] / len(files), "ms")
            histograms, pool = (
                [
                    load_pixels(file, Reading(), Workers(1), Journal()).histogram(Workers(1))
                    for file in files[:50]
                ],
                HistogramPool(),
            )
            adding = seconds(lambda: [pool.add(histogram) for histogram in histograms], 3)[0]  # noqa: B023
            figure(f"adding the histogram of a {size} file", 1000 * adding / len(histograms), "ms")
            figure(
                f"the histogram of a {size} file", len(pickle.dumps(histograms)) / len(histograms) / 1e6, "MB"
            )
        settings = {
            "host": "127.0.0.1",
            "scheduler_port": 0,
            "dashboard_address": None,
            "worker_dashboard_address": None,
        }
        with (
            LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
            Client(cluster) as client,
        ):
            executor = client.get_executor(pure=False)
            for _ in range(2):
                started = time.process_time()
                segment_files(
                    folders["0.15 MP"],
                    work / "out",
                    model=model,
                    save="segmented",
                    force=True,
                    executor=executor,
                )
            figure(
                "processor time of the client and the scheduler together, per task",
                1000 * (time.process_time() - started) / len(small),
                "ms",
            )
