import struct
import zlib

import numpy as np
import pytest
import tifffile
from pydicom import uid

from detector.choices import Polarity
from detector.data.dataset import load_items
from detector.errors import InputError, InspectionError
from detector.images.ahead import read_ahead
from detector.images.folders import find_images, require_images
from detector.images.reader import read_image, read_pages
from tests.conftest import POROUS, SOUND
from tests.forms import ALIKE, EXACT, plain, write_dicom

FORMS = EXACT | ALIKE


@pytest.mark.parametrize("name", EXACT)
def test_lossless_file_keeps_every_bit(tmp_path, name):
    EXACT[name](tmp_path / name, POROUS)
    pages = list(read_pages(tmp_path / name))
    assert len(pages) == pages[0].count
    for page in pages:
        np.testing.assert_array_equal(page.pixels, POROUS, strict=True)


@pytest.mark.parametrize("name", ALIKE)
def test_file_in_other_units_gives_the_same_picture(tmp_path, name):
    ALIKE[name](tmp_path / name, POROUS)
    pixels = read_image(tmp_path / name).upright(Polarity.VOIDS_BRIGHT)
    assert np.corrcoef(pixels.ravel(), POROUS.ravel())[0, 1] > 0.999


@pytest.mark.parametrize("name", FORMS)
def test_file_that_is_cut_short_anywhere_is_never_judged_in_part(tmp_path, name):
    FORMS[name](path := tmp_path / name, POROUS[100:164, 120:184] ^ SOUND[:64, :64])
    whole, pages = path.read_bytes(), [page.pixels for page in read_pages(path)]
    for length in {*range(0, len(whole), 149), *range(len(whole) - 200, len(whole), 7)}:
        path.write_bytes(whole[:length])
        try:
            found = [page.pixels for page in read_pages(path)]
        except InspectionError:
            continue
        np.testing.assert_array_equal(found, pages)  # only trailing notes were lost


@pytest.mark.parametrize("side", [9000, 60_000])
@pytest.mark.parametrize("suffix", [".png", ".tif", ".dcm", ".bmp", ".jpg"])
def test_huge_image_is_refused_from_its_header(tmp_path, side, suffix):
    write_huge(path := tmp_path / f"a{suffix}", side)
    with pytest.raises(InspectionError, match="over the limit"):
        next(read_pages(path))


@pytest.mark.parametrize("syntax", [uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless])
def test_huge_stream_behind_a_small_dicom_header_is_not_decoded(tmp_path, syntax):
    write_dicom(path := tmp_path / "a.dcm", np.zeros((64, 33_000), np.uint16), syntax, Columns=64)
    with pytest.raises(InspectionError, match=r"over the limit|buffer"):
        next(read_pages(path))


def write_huge(path, side):
    """Write a small image whose header claims a huge one."""
    if path.suffix == ".dcm":
        return write_dicom(path, SOUND, Rows=side, Columns=side)
    plain(lambda pixels: np.uint8(pixels >> 8))(path, SOUND)
    if path.suffix == ".tif":
        with tifffile.TiffFile(path, mode="r+") as file:
            return [file.pages[0].tags[tag].overwrite(side) for tag in (256, 257)]
    data = bytearray(path.read_bytes())
    if path.suffix == ".png":
        data[16:24] = struct.pack(">II", side, side)
        data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    elif path.suffix == ".bmp":
        data[18:26] = struct.pack("<II", side, side)
    else:
        data[(at := data.index(b"\xff\xc0") + 5) : at + 4] = struct.pack(">HH", side, side)
    return path.write_bytes(data)


def test_float_pixels_that_are_not_numbers_are_marked_and_a_hot_one_costs_no_depth(tmp_path):
    values = np.float32(POROUS / 1000)
    values[3, 4], values[5, 6], values[7, 8] = np.nan, -np.inf, 1e30
    tifffile.imwrite(tmp_path / "a.tif", values)
    page = read_image(tmp_path / "a.tif")
    assert np.argwhere(page.missing).tolist() == [[3, 4], [5, 6]]
    assert page.pixels[100:110].std() > 25


def test_file_that_cannot_be_judged_says_why(tmp_path):
    tifffile.imwrite(tmp_path / "complex.tif", np.complex64(SOUND))
    tifffile.imwrite(tmp_path / "cmyk.tif", np.dstack([SOUND] * 4), photometric="separated")
    tifffile.imwrite(
        tmp_path / "unwritten.tif",
        iter([SOUND[:32, :32], None, None, None]),
        shape=(64, 64),
        dtype="u2",
        tile=(32, 32),
    )
    plain()(tmp_path / "tiny.png", SOUND[:8])
    causes = {"complex.tif": "not grey", "cmyk.tif": "neither grey", "unwritten.tif": "cut short"}
    for name, cause in (causes | {"tiny.png": "under", "no.png": "No such"}).items():
        with pytest.raises(InspectionError, match=cause):
            next(read_pages(tmp_path / name))


def test_folder_is_searched_in_order_and_unreadable_kinds_are_not_skipped(tmp_path):
    wanted = ["1.2.840.7", "a/2.JPG", "b.webp", "c.tif"]
    for name in [*wanted, "a/2.xml", "._c.tif", "c.tif.overlay.png", "empty/README"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    for name in ("1.2.840.7", "DICOMDIR"):
        write_dicom(tmp_path / name, SOUND)
    assert find_images(tmp_path) == [tmp_path / name for name in wanted]
    with pytest.raises(InputError, match="holds no"):
        require_images(tmp_path / "empty")


@pytest.mark.parametrize("suffix", [".jpg", ".tif"])
def test_damage_inside_a_file_is_not_filled_in(tmp_path, suffix):
    plain(np.uint8)(path := tmp_path / f"a{suffix}", POROUS)
    whole = path.read_bytes()
    hole = whole[:5000] + b"\xff" * 3000 + whole[8000:]
    path.write_bytes(whole[:5000] + b"\xff\xd9" if suffix == ".jpg" else hole)
    with pytest.raises(InspectionError, match="damaged"):
        next(read_pages(path))


def test_training_reads_pages_and_a_files_own_polarity(tmp_path):
    for name in ("pages.tif", "log by sign.dcm"):
        FORMS[name](tmp_path / name, POROUS)
    items = load_items(tmp_path, unlabelled_are_sound=True)
    np.testing.assert_array_equal([item.example.pixels for item in items], [POROUS] * 3)


def test_file_that_hides_a_picture_is_refused(tmp_path):
    both = np.stack([SOUND, POROUS])
    tifffile.imwrite(tmp_path / "packed.tif", both, photometric="minisblack", truncate=True)
    with tifffile.TiffWriter(tmp_path / "behind.tif") as file:
        file.write(SOUND[::4, ::4], subfiletype=1, subifds=1)
        file.write(POROUS)
    write_dicom(tmp_path / "uncounted.dcm", both, NumberOfFrames=1)
    for path in tmp_path.iterdir():
        with pytest.raises(InspectionError, match=r"no header|preview|more frames"):
            next(read_pages(path))


def test_marks_for_no_data_are_missing_pixels_but_padding_around_the_picture_is_not(tmp_path):
    (wide := np.uint32(SOUND))[9, 9] = 2**32 - 1
    tifffile.imwrite(tmp_path / "a.tif", wide)
    (padded := SOUND.copy())[9, 9] = padded[:, :5] = 0
    write_dicom(tmp_path / "a.IMA", padded, PixelPaddingValue=0)
    missing = [np.argwhere(read_image(path).missing).tolist() for path in find_images(tmp_path)]
    assert missing == [[[9, 9]]] * 2


@pytest.mark.parametrize("slow_s", [-1, 60])
def test_files_read_ahead_keep_their_order_their_pages_and_their_errors(
    tmp_path, monkeypatch, slow_s
):
    monkeypatch.setattr("detector.images.ahead._SLOW_S", slow_s)
    paths, found = [tmp_path / f"{number}.tif" for number in range(12)], []
    for number, path in enumerate(paths):
        tifffile.imwrite(path, np.full((2, 40, 40), number, np.uint8), photometric="minisblack")
    paths[5].write_bytes(b"II*")
    for pages in read_ahead(paths):
        try:
            found.append([int(page.pixels[0, 0]) for page in pages])
        except InspectionError:
            found.append(None)
    assert found == [None if number == 5 else [number] * 2 for number in range(12)]
