import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from numpy.typing import NDArray
from PIL import Image

from segment.base.errors import SegmentError
from segment.io import tiled_maps, tiles
from segment.io.images import open_tiled, read_picture
from segment.io.tiled_maps import TiledWriter, encode_tiles
from segment.io.tiles import TiledImage

pytestmark = pytest.mark.filterwarnings("error")

RGB = np.random.default_rng(0).integers(0, 256, (203, 301, 3), dtype=np.uint8)
LAYOUTS: dict[str, dict[str, Any]] = {
    "one strip": {"rowsperstrip": 203},
    "plain strips": {"rowsperstrip": 7, "byteorder": ">"},
    "lzw strips": {"rowsperstrip": 6, "compression": "lzw", "predictor": True},
    "odd strips": {"rowsperstrip": 37, "compression": "deflate"},
    "plain tiles": {"tile": (32, 48), "bigtiff": True},
    "zstd tiles": {"tile": (32, 32), "compression": "zstd"},
    "jpeg tiles": {"tile": (32, 32), "compression": "jpeg"},
    "planar tiles": {"tile": (32, 32), "planarconfig": "separate", "compression": "deflate"},
    "planar strip": {"rowsperstrip": 203, "planarconfig": "separate"},
}


@pytest.fixture(autouse=True)
def small_windows(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(tiles, "_WINDOW_PIXELS", 1 << 12)
    monkeypatch.setattr(tiles, "_ALIGNED_WINDOW_PIXELS", 1 << 15)


@pytest.fixture
def path(tmp_path: Path) -> Path:
    return tmp_path / "slide.tif"


def save(path: Path, array: NDArray[Any] = RGB, **options: Any) -> Path:
    if options.get("planarconfig") == "separate":
        array = np.moveaxis(array, 2, 0)
    tifffile.imwrite(path, array, **{"photometric": "rgb", **options})
    return path


def stream(path: Path, bands: bool = False) -> TiledImage:
    image = open_tiled(path, bands=bands, min_pixels=1)
    assert image is not None
    image.find_levels()
    return image


def assemble(image: TiledImage, field: str = "array") -> NDArray[Any]:
    rows: dict[int, list[NDArray[Any]]] = {}
    with ThreadPoolExecutor(3) as pool:
        for window, picture in zip(image.windows, pool.map(image.read, image.windows), strict=True):
            rows.setdefault(window[0], []).append(getattr(picture, field))
    return np.vstack([np.hstack(row) for row in rows.values()])


def overwrite_tags(path: Path, **values: int) -> None:
    with tifffile.TiffFile(path, mode="r+") as tiff:
        for name, value in values.items():
            tiff.pages.first.tags[name].overwrite(value, dtype=4)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_streamed_pixels_equal_those_in_memory(path: Path, layout: str) -> None:
    with stream(save(path, **LAYOUTS[layout])) as image:
        assert len(image.windows) > 1
        pixels = assemble(image)
    assert_array_equal(pixels, read_picture(path).array)
    if layout == "jpeg tiles":
        with Image.open(path) as reference:
            assert_allclose(pixels, np.asarray(reference), atol=2)
    else:
        assert_array_equal(pixels, RGB)


def test_range_and_profile_are_the_whole_images(path: Path) -> None:
    ramp = RGB + np.linspace(0, 900, 203, dtype=np.float32)[:, None, None]
    save(path, ramp, tile=(32, 32), iccprofile=imagecodecs.cms_profile("adobergb"))
    whole = read_picture(path)
    with stream(path) as image:
        assert_array_equal(assemble(image), whole.array)
        assert image.applied == whole.applied
    with stream(path, bands=True) as image:
        assert_array_equal(assemble(image), ramp)


def test_sparse_tiles_are_no_data(path: Path) -> None:
    parts = iter([np.full((16, 16), 5, np.uint8), None])
    nodata = [(42113, "s", 0, "9", True)]
    tifffile.imwrite(path, parts, shape=(16, 32), dtype="u1", tile=(16, 16), compression=8, extratags=nodata)
    with stream(path) as image:
        assert assemble(image, "counted")[0].tolist() == [True] * 16 + [False] * 16


def test_pyramid_levels_are_not_other_pages(path: Path) -> None:
    save(path)
    save(path, RGB[::2, ::2], append=True, subfiletype=1)
    with stream(path) as image:
        assert image.notices == ()


def test_what_is_left_to_the_in_memory_reader(path: Path) -> None:
    assert open_tiled(save(path), min_pixels=RGB.size) is None
    assert open_tiled(save(path, extratags=[(274, "H", 1, 6)]), min_pixels=1) is None


@pytest.mark.parametrize("compression", ["deflate", "zstd", "jpeg"])
def test_corrupt_tile_is_named(path: Path, compression: str, capfd: pytest.CaptureFixture[str]) -> None:
    with tifffile.TiffFile(save(path, tile=(32, 32), compression=compression)) as tiff:
        offset, length = tiff.pages.first.dataoffsets[12], tiff.pages.first.databytecounts[12]
    kept = length - 100 if compression == "jpeg" else 0
    with path.open("r+b") as file:
        file.seek(offset + kept)
        file.write(bytes(length - kept))
    with (
        stream(path) as image,
        pytest.raises(SegmentError, match=r"slide.tif: tile 12 \(row 32, column 64\)"),
    ):
        assemble(image)
    assert capfd.readouterr() == ("", "")


def test_truncated_file_is_refused_on_opening(path: Path) -> None:
    os.truncate(save(path, tile=(32, 32)), path.stat().st_size - 10)
    with pytest.raises(SegmentError, match="truncated: tile 69"):
        stream(path)


@pytest.mark.parametrize("layout", ["one strip", "odd strips", "zstd tiles"])
def test_absurd_header_is_refused(path: Path, layout: str) -> None:
    overwrite_tags(save(path, **LAYOUTS[layout]), ImageWidth=100_000, ImageLength=100_000)
    if "strip" in layout:
        overwrite_tags(path, RowsPerStrip=100_000)
    for read in (stream, read_picture):
        with pytest.raises(SegmentError, match="limit of 1,000,000,000"):
            read(path)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("bigtiff", [False, True])
def test_written_map(path: Path, layout: str, bigtiff: bool, monkeypatch: pytest.MonkeyPatch) -> None:
    if bigtiff:
        monkeypatch.setattr(tiled_maps, "_CLASSIC_TIFF_BYTES", 0)
    save(path, resolution=(300, 150), resolutionunit="centimeter", **LAYOUTS[layout])
    output, labels, palette = path.with_name("labels.partial"), RGB[..., 0], RGB[0, :256]
    with stream(path) as image, TiledWriter(output, image, palette=palette, nodata=255) as writer:
        for window in image.windows:
            top, left, height, width = window
            writer.write(window, encode_tiles(labels[top : top + height, left : left + width], image))
    with tifffile.TiffFile(output) as tiff:
        page = tiff.pages.first
        assert_array_equal(page.asarray(), labels)
        assert (page.is_tiled, tiff.is_bigtiff, page.nodata) == (True, bigtiff, 255)
        assert (page.resolution, page.resolutionunit) == ((300, 150), 3)
    with Image.open(output) as written:
        assert_array_equal(written.convert("RGB"), palette[labels])


def test_unfinished_map_is_refused(path: Path) -> None:
    output = path.with_name("map.tif")
    with stream(save(path)) as image, pytest.raises(SegmentError, match="never"), TiledWriter(output, image):
        pass
