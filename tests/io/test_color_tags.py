import io
import struct
import threading
import zlib

import imagecodecs
import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image, ImageCms

from scenes import save, stripes
from segment import SegmentError, read_image, segment_image

SRGB = np.array([[(200, 100, 50), (40, 90, 160), (128, 128, 128), (255, 255, 255)]]).repeat(8, 0).repeat(4, 1)
LIGHT = np.where(SRGB <= 10, SRGB / 255 / 12.92, ((SRGB / 255 + 0.055) / 1.055) ** 2.4)
# The published matrices from linear sRGB.
TO_P3 = np.array([[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]])
TO_2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
TO_ADOBE = np.array([[0.7152, 0.2848, 0], [0, 1, 0], [0, 0.0412, 0.9588]])


def srgb_curve(light):
    return 1.055 * light ** (1 / 2.4) - 0.055


def pq(light):
    power = (light * 203 / 10000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg(light):
    shown = light * 203 / 1000
    scene = shown * (shown @ [0.2627, 0.678, 0.0593])[..., None] ** (-0.2 / 1.2)
    return np.where(
        scene <= 1 / 12, np.sqrt(3 * scene), 0.17883277 * np.log(abs(12 * scene - 0.28466892)) + 0.55991073
    )


CODED = {
    (12, 13): srgb_curve(LIGHT @ TO_P3.T),
    (1, 8): LIGHT,
    (1, 1): SRGB / 255,
    (6, 6): SRGB / 255,
    (9, 16): pq(LIGHT @ TO_2020.T),
    (9, 18): hlg(LIGHT @ TO_2020.T),
}


def tagged_png(path, levels, dtype=np.uint16, **chunks):
    data = bytes(imagecodecs.png_encode(np.rint(levels * np.iinfo(dtype).max).astype(dtype)))
    for kind, content in chunks.items():
        body = kind.encode() + content
        data = (
            data[:33]
            + struct.pack(">I", len(content))
            + body
            + struct.pack(">I", zlib.crc32(body))
            + data[33:]
        )
    path.write_bytes(data)
    return path


def levels_of(path):
    image = read_image(path)
    return image / np.iinfo(image.dtype).max * 255


@pytest.mark.parametrize("codes", CODED)
@pytest.mark.parametrize("form", ["png", "8-bit png", "avif", "heic"])
def test_numbered_primaries_and_curves(tmp_path, codes, form):
    path, levels = tmp_path / "a", CODED[codes]
    if form == "avif":
        deep = np.rint(levels * 4095).astype(np.uint16)
        path.write_bytes(
            imagecodecs.avif_encode(deep, level=100, bitspersample=12, primaries=codes[0], transfer=codes[1])
        )
    elif form == "heic":
        heif = pytest.importorskip("pillow_heif").from_bytes(
            "RGB;16", (16, 8), (levels * 65535).astype(np.uint16).tobytes()
        )
        heif.save(path, quality=-1, chroma=444, color_primaries=codes[0], transfer_characteristics=codes[1])
    else:
        tagged_png(path, levels, np.uint16 if form == "png" else np.uint8, cICP=bytes([*codes, 0, 1]))
    assert_allclose(levels_of(path), SRGB, atol=1 if form in ("png", "avif") else 5)


def test_narrow_range_and_unknown_codes(tmp_path):
    narrow = tagged_png(tmp_path / "a.png", (16 + SRGB / 255 * 219) / 255, cICP=bytes([1, 13, 0, 0]))
    assert_allclose(levels_of(narrow), SRGB, atol=1)
    with pytest.raises(SegmentError, match="curve 9, which is not supported"):
        read_image(tagged_png(tmp_path / "b.png", LIGHT, cICP=bytes([1, 9, 0, 1])))
    assert segment_image(tmp_path / "b.png", 4, space="bands").classes[3].share == 0.25


def test_png_gamma_counts_only_when_it_is_unusual_and_alone(tmp_path):
    def gamma(value):
        return struct.pack(">I", round(1e5 / value))

    path = tmp_path / "a.png"
    assert_allclose(levels_of(tagged_png(path, LIGHT, gAMA=gamma(1))), SRGB, atol=1)
    assert_allclose(
        levels_of(tagged_png(path, LIGHT[..., 1] ** (1 / 1.8), gAMA=gamma(1.8)))[..., 1], SRGB[..., 1], atol=1
    )
    adobe = struct.pack(">8I", 31270, 32900, 64000, 33000, 21000, 71000, 15000, 6000)
    assert_allclose(
        levels_of(tagged_png(path, (LIGHT @ TO_ADOBE.T) ** (1 / 2.2), gAMA=gamma(2.2), cHRM=adobe)),
        SRGB,
        atol=1,
    )
    for chunks in ({"gAMA": gamma(2.2)}, {"gAMA": gamma(1), "sRGB": b"\0"}):
        assert (read_image(tagged_png(path, SRGB / 255, np.uint8, **chunks)) == SRGB).all()


def test_a_cameras_adobe_rgb_is_known_by_its_exif(tmp_path):
    exif = Image.Exif()
    exif.get_ifd(0x8769).update({0xA001: 0xFFFF, 0xA005: {1: "R03"}})
    stored = np.rint((LIGHT @ TO_ADOBE.T) ** (256 / 563) * 255).astype(np.uint8)
    settings = {"exif": exif.tobytes(), "quality": 100, "subsampling": 0}
    assert_allclose(read_image(save(tmp_path / "a.jpg", stored, **settings)), SRGB, atol=4)
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    assert_allclose(
        read_image(save(tmp_path / "a.jpg", stored, icc_profile=srgb, **settings)), stored, atol=2
    )


@pytest.mark.parametrize("loaded", [False, True])
def test_a_pil_image_reads_as_its_file(tmp_path, loaded):
    stored = np.rint(CODED[12, 13] * 255).astype(np.uint8)
    (tmp_path / "a.avif").write_bytes(imagecodecs.avif_encode(stored, level=100, primaries=12, transfer=13))
    png = tagged_png(tmp_path / "a.png", CODED[12, 13], np.uint8, cICP=bytes([12, 13, 0, 1]))
    turned = save(tmp_path / "a.jpg", stored, xmp=b'<rdf:Description tiff:Orientation="6"/>')
    for path in (tmp_path / "a.avif", png, turned):
        with Image.open(path if loaded else io.BytesIO(path.read_bytes())) as image:
            if loaded:
                image.load()
            result, expected = segment_image(image, 4), segment_image(path, 4)
            assert result.classes == expected.classes and result.labels.shape == SRGB.shape[:2]


def test_clipping_is_named(tmp_path):
    def notices(colors):
        path = tagged_png(tmp_path / "a.png", stripes(colors) / 255, np.uint8, cICP=bytes([12, 13, 0, 1]))
        return segment_image(path, len(colors)).notices

    clipping, too_few = notices([(255, 0, 0), (245, 10, 5), (90, 90, 90)])
    assert "clipped" in clipping and "clipped" in too_few
    assert not notices([(255, 255, 255), (0, 0, 0), (187, 105, 62)])


def test_one_thread_means_one_for_the_conversion_too(tmp_path, monkeypatch):
    path = save(
        tmp_path / "a.jpg",
        stripes([(9, 99, 199)], 1500, 1500),
        icc_profile=imagecodecs.cms_profile("adobergb"),
    )
    monkeypatch.setattr(threading.Thread, "start", lambda thread: pytest.fail("a thread was started"))
    assert len(segment_image(path, 1, threads=1).classes) == 1
