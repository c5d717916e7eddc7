"""Slides, microscope stacks, and the TIFF encodings that are refused by name."""

import io
import struct

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from scenes import BLUE, GREEN, RED, stripes, table
from segment import SegmentError, read_image, segment_files
from segment.io.annotations.ids import read_ids
from segment.io.images import open_tiled, read_picture
from segment.io.samples import OTHER_FRAMES

PHOTO = stripes([RED, GREEN, BLUE, RED], 16, 64, noise=2)
YCBCR = np.asarray(Image.fromarray(PHOTO).convert("YCbCr"))
STACK = np.random.default_rng(0).integers(0, 4000, (2, 5, 20, 30), np.uint16)
APERIO = "Aperio Image Library v11\n64x64 |AppMag = 20|MPP = 0.499|Left = 3"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


def overwrite(path, **values):
    with tifffile.TiffFile(path, mode="r+") as tiff:
        for name, value in values.items():
            tiff.pages.first.tags[name].overwrite(value)


def jpeg_2000(path, array, code, **options):
    tile = imagecodecs.jpeg2k_encode(array, codecformat="j2k")
    layout = {"shape": array.shape, "dtype": "u1", "tile": (64, 64), "metadata": None}
    tifffile.imwrite(path, iter([tile]), compression=code, photometric="rgb", **layout, **options)
    return path


def ndpi(path):
    """One JPEG strip whose restart markers are listed, under Hamamatsu's 64-bit directory offsets."""
    buffer = io.BytesIO()
    Image.fromarray(PHOTO).save(buffer, "JPEG", quality=95, subsampling=0, restart_marker_blocks=4)
    data = buffer.getvalue()
    scan = data.index(b"\xff\xda") + 14
    starts = [
        scan,
        *(at + 2 for at in range(scan, len(data) - 1) if data[at] == 255 and 208 <= data[at + 1] <= 215),
    ]
    extra = struct.pack(f"<2I10s{len(starts)}I", 40000, 1, b"Hamamatsu", *starts)
    at = 12 + len(data) + len(data) % 2
    short = {
        256: 64,
        257: 64,
        258: 8,
        259: 7,
        262: 6,
        273: 12,
        277: 3,
        278: 64,
        279: len(data),
        296: 3,
        65420: 1,
    }
    tags = {code: (4, 1, value) for code, value in short.items()}
    tags |= {282: (5, 1, at), 283: (5, 1, at), 271: (2, 10, at + 8), 65426: (4, len(starts), at + 18)}
    directory = b"".join(struct.pack("<HHII", code, *tags[code]) for code in sorted(tags))
    head = struct.pack("<4sQ", b"II*\0", at + len(extra)) + data.ljust(at - 12, b"\0") + extra
    path.write_bytes(head + struct.pack("<H", len(tags)) + directory + bytes(8 + 4 * len(tags)))
    return path


def test_a_folder_of_slides(tmp_path):
    svs = jpeg_2000(tmp_path / "a.svs", YCBCR, 33003, description=APERIO)
    tifffile.imwrite(svs, PHOTO[::4, ::4], append=True, description="Aperio thumbnail", metadata=None)
    for slide, metres in ((svs, 0.499e-6), (ndpi(tmp_path / "b.ndpi"), 0.25e-6)):
        found = read_picture(slide)
        assert np.abs(found.array - PHOTO.astype(int)).mean() < 2 and found.notices == ()
        assert_allclose(found.placement.pixel_metres, [metres] * 2)
    segment_files(tmp_path, tmp_path / "out", k=3, save="none", stream_pixels=1)
    rows = table(tmp_path / "out/classes.csv")
    assert sorted(float(row["share"]) for row in rows) == [0.25] * 4 + [0.5] * 2


def test_jpeg_2000_is_read_only_if_its_colours_are_known(path):
    assert_array_equal(read_image(jpeg_2000(path, PHOTO, 33005)), PHOTO)
    assert_array_equal(read_image(jpeg_2000(path, PHOTO, 33004, software="OME Bio-Formats 7")), PHOTO)
    with pytest.raises(SegmentError, match=r"JPEG 2000.*33004"):
        read_image(jpeg_2000(path, YCBCR, 33004))


def test_ycbcr_in_video_range(path):
    video = np.rint((YCBCR - [0, 128, 128]) * [219 / 255, 224 / 255, 224 / 255] + [16, 128, 128]).astype(
        np.uint8
    )
    tifffile.imwrite(path, video, photometric="ycbcr", subsampling=(1, 1))
    overwrite(path, ReferenceBlackWhite=(16, 1, 235, 1, 128, 1, 240, 1, 128, 1, 240, 1))
    assert_allclose(read_image(path), PHOTO, atol=5)


def test_three_jpeg_bands_as_tifffile_writes_them(path):
    tifffile.imwrite(path, PHOTO, photometric="minisblack", planarconfig="contig", compression="jpeg")
    assert np.abs(read_image(path) - PHOTO.astype(int)).mean() < 5


@pytest.mark.parametrize(
    ("options", "changed", "name"),
    [
        ({}, {"Compression": 32909}, "PIXARLOG"),
        ({}, {"Compression": 4711}, "compression 4711"),
        ({}, {"PhotometricInterpretation": 10}, "ITULAB"),
        ({"compression": "lzw", "predictor": True}, {"Predictor": 9}, "predictor 9"),
        ({"compression": "png"}, {"PhotometricInterpretation": 6}, "YCbCr with PNG"),
        ({"extratags": [(332, "H", 1, 2, True)]}, {"PhotometricInterpretation": 5}, "inks other than CMYK"),
    ],
)
def test_unknown_encodings_are_named(path, options, changed, name):
    tifffile.imwrite(path, PHOTO, **options)
    overwrite(path, **changed)
    with pytest.raises(SegmentError, match=f"{name}.* is not supported"):
        read_image(path)


@pytest.mark.parametrize(
    ("options", "axes"),
    [
        ({"imagej": True}, "ZCYX"),
        ({"imagej": True, "truncate": True}, "TCYX"),
        ({"ome": True, "compression": "zlib", "tile": (16, 16)}, "ZCYX"),
        ({"ome": True}, "CZYX"),
        ({}, "TCYX"),
    ],
)
@pytest.mark.parametrize("slices", [1, 2])
def test_channels_are_bands_and_other_slices_get_the_notice(path, options, axes, slices):
    stored = STACK[:slices].swapaxes(0, 1) if axes[0] == "C" else STACK[:slices]
    tifffile.imwrite(path, stored, photometric="minisblack", metadata={"axes": axes}, **options)
    found = read_picture(path, bands=True)
    assert_array_equal(found.array, np.moveaxis(STACK[0], 0, 2))
    assert found.notices == (OTHER_FRAMES,) * (slices > 1)
    with open_tiled(path, bands=True, min_pixels=1) as image:
        assert_array_equal(image.read((3, 7, 15, 20)).array, found.array[3:18, 7:27])


@pytest.mark.parametrize("options", [{"imagej": True, "metadata": {"axes": "ZYX"}}, {}])
def test_a_stack_in_one_directory_gets_the_notice(path, options):
    tifffile.imwrite(path, STACK[0], truncate=True, **options)
    assert read_picture(path).notices == (OTHER_FRAMES,)


def test_pixel_sizes_come_from_instruments_only(path):
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 250, "PhysicalSizeYUnit": "nm"}
    for options, expected in (
        ({"ome": True, "metadata": sizes}, (5e-7, 2.5e-7)),
        ({"imagej": True, "resolution": (2, 4), "metadata": {"unit": "\\u00B5m"}}, (5e-7, 2.5e-7)),
        ({"imagej": True, "resolution": (72, 72), "metadata": {"unit": "inch"}}, None),
        ({"ome": True}, None),
        ({"resolution": (300, 300)}, None),
    ):
        tifffile.imwrite(path, STACK[0, 0], **options)
        assert read_picture(path).placement.pixel_metres == pytest.approx(expected)


@pytest.mark.parametrize("tags", [[(50706, "B", 4, (1, 4, 0, 0), True)], []], ids=["DNG", "NEF"])
def test_camera_raw_is_refused(path, tags):
    with tifffile.TiffWriter(path) as file:
        file.write(PHOTO[::8, ::8], subfiletype=1, subifds=1, extratags=tags)
        file.write(STACK[0, 0], photometric="cfa")
    with pytest.raises(SegmentError, match=r"RAW file; export it"):
        read_image(path)


def test_a_thumbnail_before_the_picture_is_passed_over(path):
    tifffile.imwrite(path, PHOTO[::8, ::8], subfiletype=1)
    tifffile.imwrite(path, PHOTO, append=True)
    assert_array_equal(read_image(path), PHOTO)


def test_channels_in_other_files_get_the_notice(path):
    planes = "".join(
        f'<TiffData FirstC="{at}"><UUID FileName="{name}.tif">urn:uuid:{at}</UUID></TiffData>'
        for at, name in enumerate("ab")
    )
    sizes = 'DimensionOrder="XYCZT" Type="uint16" SizeX="30" SizeY="20" SizeC="2" SizeZ="1" SizeT="1"'
    text = f'<OME UUID="urn:uuid:0"><Image ID="Image:0"><Pixels {sizes}>{planes}</Pixels></Image></OME>'
    for at, name in enumerate("ab"):
        tifffile.imwrite(path.with_stem(name), STACK[0, at], description=text, metadata=None)
    found = read_picture(path, bands=True)
    assert_array_equal(found.array[..., 0], STACK[0, 0])
    assert found.notices == (OTHER_FRAMES,)


@pytest.mark.parametrize(
    ("unit", "metres"),
    [
        *[(unit, 1e-10) for unit in ("\u00c5", "\u212b", "\\u00C5", "Angstroms")],
        *[(unit, 1e-6) for unit in ("\u00b5m", "\\u00B5m", "micrometer", "Micrometres", "microns")],
        *[("pm", 1e-12), ("in", 0.0254), ("inches", 0.0254), ("meter", 1), ("pixels", None), ("cubit", None)],
    ],
)
def test_units_of_length(path, unit, metres):
    sizes = {f"PhysicalSize{axis}{end}": value for axis in "XY" for end, value in (("", 0.5), ("Unit", unit))}
    as_imagej = {"imagej": True, "resolution": (2, 2), "metadata": {"unit": unit}}
    for options in [{"ome": True, "metadata": sizes}] + [as_imagej] * unit.isascii():
        tifffile.imwrite(path, PHOTO, **options)
        found = read_picture(path)
        assert found.placement.pixel_metres == (metres and (metres / 2, metres / 2))
        assert ["'cubit'" in notice for notice in found.notices] == [True] * (unit == "cubit")


@pytest.mark.parametrize("stream_pixels", [1, 10**9])
def test_a_slide_with_a_decimal_comma_and_tiles_left_out(tmp_path, stream_pixels):
    stored = {(0, 0): RED, (1, 1): (0, 0, 0), (2, 0): RED}
    tiles = (np.full((16, 16, 3), stored[at], np.uint8) if at in stored else None for at in np.ndindex(3, 3))
    layout = {"shape": (40, 48, 3), "dtype": "u1", "tile": (16, 16), "compression": 8, "metadata": None}
    tifffile.imwrite(tmp_path / "a.scn", tiles, description=APERIO.replace("0.499", "0,5"), **layout)
    segment_files(tmp_path, tmp_path / "out", k=2, save="none", stream_pixels=stream_pixels)
    rows = table(tmp_path / "out/classes.csv")
    assert [(row["pixels"], row["area"], row["unit"]) for row in rows] == [
        ("256", "64.0", "um"),
        ("384", "96.0", "um"),
    ]
    with open_tiled(tmp_path / "a.scn", min_pixels=1) as slide:
        assert_array_equal(
            slide.read((9, 13, 30, 20)).counted, read_image(tmp_path / "a.scn")[9:39, 13:33, 3] > 0
        )


def test_tiles_left_out_of_one_band_or_of_ids_are_zeros(path):
    tile, layout = np.full((16, 16), 5, np.uint8), {"dtype": "u1", "tile": (16, 16), "compression": 8}
    planes = iter([tile, tile, tile, None, tile, tile])
    tifffile.imwrite(path, planes, shape=(3, 16, 32), photometric="rgb", planarconfig="separate", **layout)
    assert read_image(path)[0, -1].tolist() == [5, 0, 5]
    tifffile.imwrite(path, iter([tile, None]), shape=(16, 32), **layout)
    assert read_ids(path, 999).given is None
