import io
import os
import struct
import subprocess
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageFile, ImageOps

from segment.base.errors import SegmentError
from segment.io.color_tags import Colorimetry, profile_of
from segment.io.images import read_image, read_picture

pytestmark = pytest.mark.filterwarnings("error")

RGB = np.random.default_rng(0).integers(0, 256, (24, 40, 3), dtype=np.uint8)
DEEP = np.random.default_rng(1).integers(0, 65536, (24, 40, 4), dtype=np.uint16)
DISPLAY_P3 = profile_of(Colorimetry.of_codes(12, 13))
# One colour, converted with the published matrices.
TWIN_SRGB, TWIN_P3, TWIN_ADOBE = (200, 100, 50), (187.4, 105.4, 61.7), (177.1, 99.9, 56.1)


@pytest.fixture(autouse=True)
def nothing_is_printed(capfd: pytest.CaptureFixture[str]) -> Iterator[None]:
    yield
    assert capfd.readouterr() == ("", "")


def save(path: Path, array: NDArray[Any], **options: Any) -> Path:
    Image.fromarray(array).save(path, **options)
    return path


def save_tiff(path: Path, array: NDArray[Any], **options: Any) -> Path:
    tifffile.imwrite(path / "a.tif", array, **options)
    return path / "a.tif"


def flat(colour: tuple[float, ...], dtype: type = np.uint8) -> NDArray[Any]:
    scale = 257 if dtype is np.uint16 else 1
    return np.full((16, 16, len(colour)), np.rint(np.multiply(colour, scale)), dtype)


def chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png(width: int, height: int, bits: int, rows: bytes, extra: bytes = b"") -> bytes:
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, bits, 0, 0, 0, 0))
    return (
        b"\x89PNG\r\n\x1a\n" + header + extra + chunk(b"IDAT", zlib.compress(rows, 1)) + chunk(b"IEND", b"")
    )


def exif_with(orientation: int) -> bytes:
    exif = Image.Exif()
    exif[274] = orientation
    return exif.tobytes()


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "avif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation(tmp_path: Path, suffix: str, orientation: int) -> None:
    stored = Image.fromarray(read_image(save(tmp_path / f"plain.{suffix}", RGB)))
    stored.getexif()[274] = orientation
    expected = np.asarray(ImageOps.exif_transpose(stored))
    path = save(tmp_path / f"turned.{suffix}", RGB, exif=exif_with(orientation))
    assert_array_equal(read_image(path), expected)
    assert bool(read_picture(path).applied) == (orientation != 1)
    assert_array_equal(read_picture(stored).array, expected)
    with Image.open(path) as opened:
        assert_array_equal(read_picture(opened).array, expected)


def test_orientation_after_the_pixels_of_a_deep_png(tmp_path: Path) -> None:
    data = bytes(imagecodecs.png_encode(DEEP))
    (tmp_path / "a.png").write_bytes(data[:-12] + chunk(b"eXIf", exif_with(8)[6:]) + data[-12:])
    assert_array_equal(read_image(tmp_path / "a.png"), np.rot90(DEEP))


def test_damaged_exif_is_passed_over(tmp_path: Path) -> None:
    assert read_image(save(tmp_path / "a.jpg", RGB, exif=exif_with(6)[:19])).shape == RGB.shape


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("alpha", [(), (77,)])
@pytest.mark.parametrize(
    ("profile", "colour"),
    [(DISPLAY_P3, TWIN_P3), (imagecodecs.cms_profile("adobergb"), TWIN_ADOBE)],
    ids=["p3", "adobe"],
)
def test_wide_gamut_gives_the_srgb_twin(
    tmp_path: Path, profile: bytes, colour: tuple[float, ...], alpha: tuple[int, ...], dtype: type
) -> None:
    picture = read_picture(save_tiff(tmp_path, flat(colour + alpha, dtype), iccprofile=profile))
    assert picture.array.dtype == dtype
    assert_allclose(picture.array / np.iinfo(dtype).max * 255, flat(TWIN_SRGB + alpha), atol=1.1)
    assert "converted to sRGB" in picture.applied[0]


def test_profile_of_png_palette_and_float(tmp_path: Path) -> None:
    path = save(tmp_path / "a.png", flat(TWIN_P3), icc_profile=DISPLAY_P3)
    assert_allclose(read_image(path), flat(TWIN_SRGB), atol=1)
    Image.fromarray(flat(TWIN_P3)).quantize().save(path, icc_profile=DISPLAY_P3)
    assert_allclose(read_image(path), flat(TWIN_SRGB), atol=1)
    path = save_tiff(tmp_path, flat(TWIN_P3) / 255, photometric="rgb", iccprofile=DISPLAY_P3)
    assert_allclose(read_image(path) * 255, flat(TWIN_SRGB), atol=1)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_linear_grey_profile_keeps_alpha(tmp_path: Path, dtype: type) -> None:
    profile = imagecodecs.cms_profile("gray", gamma=1.0)
    options = {"photometric": "minisblack", "extrasamples": ["unassalpha"], "iccprofile": profile}
    array = read_picture(save_tiff(tmp_path, flat((55, 9), dtype), **options)).array
    assert_allclose(array / np.iinfo(dtype).max * 255, flat((128, 9)), atol=1)


def test_srgb_and_unreadable_profiles_change_nothing(tmp_path: Path) -> None:
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    for profile, notices in ((srgb, 0), (b"nonsense", 1), (DISPLAY_P3[:150], 1)):
        picture = read_picture(save(tmp_path / "a.png", RGB, icc_profile=profile))
        assert_array_equal(picture.array, RGB)
        assert (picture.applied, len(picture.notices)) == ((), notices)


def test_cmyk_without_a_profile(tmp_path: Path) -> None:
    Image.new("CMYK", (16, 16), (0, 255, 105, 51)).save(tmp_path / "a.jpg", quality=100)
    assert_allclose(read_image(tmp_path / "a.jpg"), flat((204, 0, 120)), atol=1)
    path = save_tiff(tmp_path, flat((0, 255, 105, 51), np.uint16), photometric="separated")
    assert_array_equal(read_image(path), flat((204, 0, 120), np.uint16))


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA"])
def test_modes_read_as_a_viewer_shows_them(tmp_path: Path, mode: str, suffix: str) -> None:
    image = Image.fromarray((DEEP >> 8).astype(np.uint8))
    image = image.convert(mode) if "A" in mode else image.convert("RGB").convert(mode)
    image.save(tmp_path / f"a.{suffix}")
    array = read_image(tmp_path / f"a.{suffix}")
    assert_array_equal(array, image.convert("RGBA" if "A" in mode else "RGB"))
    assert array.flags.c_contiguous and array.flags.writeable
    assert_array_equal(read_picture(image).array, read_picture(tmp_path / f"a.{suffix}").array)


@pytest.mark.parametrize("mode", ["LAB", "YCbCr"])
def test_tiff_in_other_colour_spaces(tmp_path: Path, mode: str) -> None:
    Image.fromarray(flat(TWIN_SRGB)).convert(mode).save(tmp_path / "a.tif")
    assert_allclose(read_image(tmp_path / "a.tif"), flat(TWIN_SRGB), atol=3)


def test_colour_keys(tmp_path: Path) -> None:
    path = save(tmp_path / "a.png", np.array([[[1, 2, 3], [1, 2, 4]]], np.uint8), transparency=(1, 2, 3))
    assert read_image(path).tolist() == [[[1, 2, 3, 0], [1, 2, 4, 255]]]
    path.write_bytes(png(2, 1, 4, b"\0\x5f", chunk(b"tRNS", b"\0\x05")))
    assert read_picture(path).array.tolist() == [[[85, 0], [255, 255]]]
    path.write_bytes(png(2, 1, 1, b"\0\x40", chunk(b"tRNS", b"\0\x01")))
    assert read_picture(path).array.tolist() == [[[0, 255], [255, 0]]]


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_deep_png(tmp_path: Path, channels: int) -> None:
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(DEEP[..., :channels].copy()))
    assert_array_equal(read_picture(tmp_path / "a.png").array, DEEP[..., :channels])


def test_deep_tiff(tmp_path: Path) -> None:
    planes = np.moveaxis(DEEP[..., :3], 2, 0)
    path = save_tiff(tmp_path, planes, photometric="rgb", planarconfig="separate", byteorder=">")
    assert_array_equal(read_image(path), DEEP[..., :3])
    path = save_tiff(tmp_path, DEEP[..., 0], photometric="miniswhite")
    assert_array_equal(read_picture(path).array, 65535 - DEEP[..., :1])


def test_premultiplied_alpha_is_undone(tmp_path: Path) -> None:
    path = save_tiff(tmp_path, flat((40, 20, 10, 51)), photometric="rgb", extrasamples=["assocalpha"])
    assert_array_equal(read_image(path), flat((200, 100, 50, 51)))


@pytest.mark.parametrize("bits", [10, 12])
def test_deep_avif(tmp_path: Path, bits: int) -> None:
    levels = DEEP[..., :3] >> (16 - bits)
    (tmp_path / "a.avif").write_bytes(imagecodecs.avif_encode(levels, level=100, bitspersample=bits))
    assert_allclose(read_image(tmp_path / "a.avif"), levels / (2**bits - 1) * 65535, atol=0.5)


def test_deep_heic_with_numbered_primaries(tmp_path: Path) -> None:
    pillow_heif = pytest.importorskip("pillow_heif")
    heif = pillow_heif.from_bytes("RGB;16", (16, 16), flat(TWIN_P3, np.uint16).tobytes())
    heif.save(tmp_path / "a.heic", quality=-1, chroma=444, color_primaries=12, transfer_characteristics=13)
    assert_allclose(read_image(tmp_path / "a.heic") / 257, flat(TWIN_SRGB), atol=1.5)


def test_heic_names_its_extra(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    (tmp_path / "a.heic").write_bytes(b"\0\0\0\x18ftypheic" + bytes(40))
    with pytest.raises(SegmentError, match=r"\.\[heic\]"):
        read_image(tmp_path / "a.heic")


@pytest.mark.parametrize(
    ("dtype", "stored", "shown", "noted"),
    [
        ("f4", [0.25, np.nan, 0.5], [0.25, np.nan, 0.5], False),
        ("f8", [-0.1, 0.5, 1.2], [0, 0.5, 1], True),
        ("f4", [0, 51, 204], [0, 0.2, 0.8], True),
        ("f2", [-3, 0, 3], [0, 0.5, 1], True),
        ("i2", [-100, 0, 300], [0, 0.25, 1], True),
        ("i4", [0, 13107, 65535], [0, 0.2, 1], True),
        ("u4", [100_000, 150_000, 200_000], [0, 0.5, 1], True),
    ],
)
def test_range_rule(tmp_path: Path, dtype: str, stored: list[float], shown: list[float], noted: bool) -> None:
    picture = read_picture(save_tiff(tmp_path, np.array([stored], dtype)))
    assert picture.array.dtype == np.float32
    assert_allclose(picture.array.ravel(), shown, atol=1e-6)
    assert bool(picture.applied + picture.notices) == noted


def test_no_data(tmp_path: Path) -> None:
    pixels = np.array([[[0, 0, 0], [255, 0, 0]]], np.uint8)
    path = save_tiff(tmp_path, pixels, photometric="rgb", extratags=[(42113, "s", 0, "0")])
    assert_array_equal(read_picture(path).counted, [[False, True]])
    assert_array_equal(read_image(path)[..., 3], [[0, 255]])
    path = save_tiff(tmp_path, np.array([[-9999, 0.5]], np.float32), extratags=[(42113, "s", 0, "-9999")])
    assert read_image(path).tolist() == [[[0, 0, 0, 0], [0.5, 0.5, 0.5, 1]]]


def test_bands(tmp_path: Path) -> None:
    stored = np.array([[[-5, 0, 2, 3, 4], [6, 1, 7, 8, 9]]], np.int16)
    extras = ["unassalpha", "unspecified", "unspecified", "unspecified"]
    path = save_tiff(tmp_path, stored, photometric="minisblack", extrasamples=extras)
    picture = read_picture(path, bands=True)
    assert_array_equal(picture.array, stored[..., [0, 2, 3, 4]], strict=True)
    assert_array_equal(picture.counted, [[False, True]])
    with pytest.raises(SegmentError, match="--space bands"):
        read_picture(save_tiff(tmp_path, DEEP, photometric="rgb", extrasamples=["unspecified"]))


@pytest.mark.parametrize(
    ("suffix", "notices"), [("mpo", 0), ("gif", 1), ("png", 1), ("tif", 1), ("webp", 1), ("avif", 1)]
)
def test_first_frame(tmp_path: Path, suffix: str, notices: int) -> None:
    others = [Image.new("RGB", (16, 16), "blue")]
    path = save(tmp_path / f"a.{suffix}", flat(TWIN_SRGB), save_all=True, append_images=others)
    with Image.open(path) as opened:
        for picture in (read_picture(path), read_picture(opened)):
            assert_allclose(picture.array[..., :3], flat(TWIN_SRGB), atol=3)
            assert len(picture.notices) == notices


@pytest.mark.parametrize("name", ["a.JPG", "a b é.jpeg", "\udce9\udcff.png", "bare"])
@pytest.mark.parametrize("format_name", ["PNG", "TIFF", "BMP", "PPM"])
def test_content_decides_the_format(tmp_path: Path, name: str, format_name: str) -> None:
    try:
        path = save(tmp_path / name, RGB, format=format_name)
    except OSError:
        pytest.skip("the file system refuses this name")
    assert_array_equal(read_image(path), RGB)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "avif", "gif", "bmp"])
@pytest.mark.parametrize("kept", [0, 0.01, 0.7])
def test_truncated_files_are_named(tmp_path: Path, suffix: str, kept: float) -> None:
    path = save(tmp_path / f"cut.{suffix}", RGB)
    os.truncate(path, int(path.stat().st_size * kept))
    with pytest.raises(SegmentError, match=f"cut.{suffix}: " + ("." if kept else "the file is empty")):
        read_image(path)


def test_truncation_is_refused_whatever_pillow_is_told(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    for path in (save(tmp_path / "a.jpg", RGB), save(tmp_path / "a.png", RGB)):
        os.truncate(path, path.stat().st_size - 200)
        with pytest.raises(SegmentError, match="truncated"):
            read_image(path)


def test_other_files_are_named(tmp_path: Path) -> None:
    (tmp_path / "a.jpg").write_text("%!PS-Adobe-3.0 EPSF-3.0")
    with pytest.raises(SegmentError, match=r"a\.jpg: it is not an image"):
        read_image(tmp_path / "a.jpg")
    with pytest.raises(SegmentError, match=r"b\.jpg: no such file"):
        read_image(tmp_path / "b.jpg")


def test_pixel_limit(tmp_path: Path) -> None:
    (tmp_path / "a.png").write_bytes(png(100_000, 100_000, 8, b"\0"))
    with pytest.raises(SegmentError, match=r"1,000,000,000.*--max-pixels"):
        read_image(tmp_path / "a.png")
    with pytest.raises(SegmentError, match="limit of 10;"):
        read_picture(Image.fromarray(RGB), max_pixels=10)


def test_200_megapixels(tmp_path: Path) -> None:
    Image.new("L", (16320, 12240), 90).save(tmp_path / "a.jpg")
    array = read_picture(tmp_path / "a.jpg").array
    assert (array.shape, array[-1, -1, 0]) == ((12240, 16320, 1), 90)


def test_callers_image_stays_usable() -> None:
    file = io.BytesIO()
    Image.fromarray(RGB).save(file, "PNG")
    image = Image.open(file)
    read_picture(image)
    assert_array_equal(image, RGB)


def test_plain_files_import_little_and_leave_pillow_alone(tmp_path: Path) -> None:
    script = """
import sys
from PIL import Image, ImageFile
before = Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES
from segment.io.images import open_tiled, read_image
for path in sys.argv[1:]:
    assert open_tiled(path, min_pixels=1) is None
    read_image(path)
assert before == (Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES)
assert not {"cv2", "tifffile", "rasterio", "pillow_heif", "PIL.ImageCms"} & set(sys.modules)
"""
    paths = [save(tmp_path / name, RGB) for name in ("a.jpg", "a.png")]
    subprocess.run([sys.executable, "-c", script, *paths], check=True)


def test_a_large_tagged_image_converts_like_its_parts(tmp_path: Path) -> None:
    tile = np.random.default_rng(0).integers(0, 256, (150, 141, 3), np.uint8)
    small = save(tmp_path / "small.png", tile, icc_profile=DISPLAY_P3)
    large = save(tmp_path / "large.png", np.tile(tile, (10, 10, 1)), icc_profile=DISPLAY_P3, compress_level=1)
    assert (read_image(small) != tile).any()
    assert (read_image(large) == np.tile(read_image(small), (10, 10, 1))).all()


@pytest.mark.parametrize(("name", "other"), [("a.png", "Jpeg"), ("a.jpg", "Png")])
def test_a_plain_run_imports_only_its_own_reader(tmp_path: Path, name: str, other: str) -> None:
    code = "import sys, segment; segment.segment_files(sys.argv[1], sys.argv[2], k=2); print(*sys.modules)"
    command = [sys.executable, "-c", code, save(tmp_path / name, RGB), tmp_path / "out"]
    modules = set(subprocess.check_output(command, text=True).split())
    unused = [f"segment.io.{module}" for module in ("annotations", "color_tags", "heif", "profiles", "tiles")]
    assert "segment.io.images" in modules and not modules & {*unused, f"PIL.{other}ImagePlugin"}
