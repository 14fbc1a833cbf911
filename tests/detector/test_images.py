import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from detector.errors import InputError, InspectionError
from detector.images import find_images, read_image, require_images
from tests.conftest import POROUS

GREY = (POROUS >> 8).astype(np.uint8)


def save(path, pixels):
    cv2.imencode(path.suffix.lower(), pixels)[1].tofile(path)
    return path


@pytest.mark.parametrize("name", ["a.tif", "a.png", "B.TIFF", "soudure é 溶接.PNG"])
@pytest.mark.parametrize("pixels", [POROUS, GREY], ids=["16-bit", "8-bit"])
@pytest.mark.parametrize("channels", [1, 3])
def test_lossless_file_keeps_every_bit(tmp_path, name, pixels, channels):
    found = read_image(save(tmp_path / name, np.dstack([pixels] * channels)))
    assert found.dtype == pixels.dtype
    np.testing.assert_array_equal(found, pixels)


@pytest.mark.parametrize("pixels", [POROUS, GREY], ids=["16-bit", "8-bit"])
def test_white_is_zero_tiff_is_read_as_it_is_displayed(tmp_path, pixels):
    path = tmp_path / "film.tif"
    Image.fromarray(pixels).save(path)
    black_is_zero, white_is_zero = (struct.pack("<HHIH", 262, 3, 1, value) for value in (1, 0))
    path.write_bytes(path.read_bytes().replace(black_is_zero, white_is_zero, 1))
    np.testing.assert_array_equal(read_image(path), ~pixels)


@pytest.mark.parametrize("suffix", [".tif", ".png", ".jpg", ".bmp"])
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.9])
def test_file_that_is_cut_short_is_never_judged(tmp_path, suffix, share):
    path = save(tmp_path / f"a{suffix}", POROUS.astype(np.uint8))
    whole = path.read_bytes()
    path.write_bytes(whole[: int(len(whole) * share)])
    with pytest.raises(InspectionError):
        read_image(path)


@pytest.mark.parametrize("side", [9000, 60_000])
def test_huge_image_is_refused_from_its_header(tmp_path, side):
    whole = save(tmp_path / "a.png", GREY).read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + whole[24:29]
    (tmp_path / "a.png").write_bytes(
        whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:]
    )
    with pytest.raises(InspectionError, match="over the limit"):
        read_image(tmp_path / "a.png")


def test_file_that_would_be_judged_in_part_or_wrongly_is_refused(tmp_path):
    page = Image.fromarray(GREY)
    page.save(tmp_path / "pages.tif", save_all=True, append_images=[page])
    save(tmp_path / "float.tif", POROUS.astype(np.float32))
    save(tmp_path / "tiny.png", GREY[:8])
    causes = {
        "pages.tif": "2 pages",
        "float.tif": "float32",
        "tiny.png": "under",
        "no.png": "No such",
    }
    for name, cause in causes.items():
        with pytest.raises(InspectionError, match=cause):
            read_image(tmp_path / name)


def test_folder_is_searched_in_order_and_unreadable_kinds_are_not_skipped(tmp_path):
    wanted = ["a/2.JPG", "b.dcm", "c.tif"]
    for name in [*wanted, "a/2.xml", "._c.tif", "c.tif.overlay.png", "empty/notes.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_images(tmp_path) == [tmp_path / name for name in wanted]
    with pytest.raises(InputError, match="holds no"):
        require_images(tmp_path / "empty")


@pytest.mark.parametrize("suffix", [".jpg", ".tif"])
def test_damage_inside_a_file_is_not_filled_in(tmp_path, suffix):
    path = save(tmp_path / f"a{suffix}", POROUS.astype(np.uint8))
    whole = path.read_bytes()
    hole = whole[:5000] + b"\xff" * 3000 + whole[8000:]
    path.write_bytes(whole[:5000] + b"\xff\xd9" if suffix == ".jpg" else hole)
    with pytest.raises(InspectionError, match="damaged"):
        read_image(path)
