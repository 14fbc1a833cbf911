"""One radiograph, in every form in which systems save it."""

import cv2
import imagecodecs
import numpy as np
import pydicom
import tifffile
from pydicom import uid
from pydicom.encaps import encapsulate


def write_dicom(path, stored, syntax=uid.ExplicitVRLittleEndian, **attributes):
    data = pydicom.Dataset()
    data.file_meta = pydicom.FileMetaDataset()
    data.SOPClassUID, data.SOPInstanceUID = uid.DigitalXRayImageStorageForProcessing, "1.2.3"
    data.file_meta.TransferSyntaxUID, data.PatientName = syntax, "Weld 7"
    (data.Rows, data.Columns), data.SamplesPerPixel = stored.shape[-2:], 1
    data.BitsAllocated = data.BitsStored = 8 * stored.itemsize
    data.HighBit, data.PixelRepresentation = data.BitsStored - 1, int(stored.dtype.kind == "i")
    data.PhotometricInterpretation = "MONOCHROME2"
    if stored.ndim == 3:
        data.NumberOfFrames = len(stored)
    encoders = {
        uid.JPEGLosslessSV1: lambda a: imagecodecs.jpeg8_encode(a, lossless=True, bitspersample=16),
        uid.JPEGLSLossless: imagecodecs.jpegls_encode,
        uid.JPEG2000Lossless: lambda a: imagecodecs.jpeg2k_encode(a, codecformat="j2k"),
    }
    data.update(attributes)
    if syntax in encoders:
        data.PixelData = encapsulate([encoders[syntax](stored)])
    elif syntax == uid.RLELossless:
        data.compress(syntax, stored, encoding_plugin="pydicom")
    else:
        order = "<" if syntax.is_little_endian else ">"
        data.PixelData = stored.astype(stored.dtype.newbyteorder(order)).tobytes()
    data.save_as(path, enforce_file_format=True)


def tiff(change=lambda pixels: pixels, **options):
    return lambda path, pixels: tifffile.imwrite(path, change(pixels), **options)


def dicom(change=lambda pixels: pixels, **options):
    return lambda path, pixels: write_dicom(path, change(pixels), **options)


def plain(change=lambda pixels: pixels):
    return lambda path, pixels: cv2.imencode(path.suffix.lower(), change(pixels))[1].tofile(path)


def with_thumbnail(path, pixels):
    with tifffile.TiffWriter(path) as file:
        file.write(pixels[::16, ::16], subfiletype=1)
        file.write(pixels)


def colour(pixels):
    return np.dstack([pixels] * 3)


EXACT = {
    "little.tif": tiff(),
    "BIG.TIFF": tiff(byteorder=">"),
    "bigtiff.tif": tiff(bigtiff=True),
    "lzw.tif": tiff(compression="lzw", predictor=True),
    "deflate tiles.tif": tiff(compression="zlib", tile=(64, 64)),
    "packbits.tif": tiff(compression="packbits"),
    "zstd.tif": tiff(compression="zstd"),
    "white is zero.tif": tiff(np.invert, photometric="miniswhite"),
    "rgb.tif": tiff(colour, photometric="rgb"),
    "planes.tif": tiff(lambda p: np.stack([p] * 3), photometric="rgb", planarconfig="separate"),
    "float counts.tif": tiff(np.float32, byteorder=">"),
    "int32.tif": tiff(np.int32),
    "pages.tif": tiff(lambda p: np.stack([p] * 2), photometric="minisblack"),
    "imagej.tif": tiff(lambda p: np.stack([p] * 2), imagej=True),
    "thumbnail.tif": with_thumbnail,
    "really a tiff.png": tiff(),
    "soudure é 溶接.PNG": plain(),
    "rgb.png": plain(colour),
    "plain.dcm": dicom(),
    "IM000001": dicom(syntax=uid.ImplicitVRLittleEndian),
    "big.DCM": dicom(syntax=uid.ExplicitVRBigEndian),
    "monochrome1.diconde": dicom(
        np.invert, PhotometricInterpretation="MONOCHROME1", PresentationLUTShape="INVERSE"
    ),
    "falling rescale.dcm": dicom(np.invert, RescaleSlope=-2, RescaleIntercept=7),
    "rising rescale.dcm": dicom(RescaleSlope=0.25, RescaleIntercept=-1024),
    "frames.dcm": dicom(lambda p: np.stack([p] * 2)),
    "rle.dcm": dicom(syntax=uid.RLELossless),
    "jpeg.dcm": dicom(syntax=uid.JPEGLosslessSV1),
    "jpeg-ls.dcm": dicom(syntax=uid.JPEGLSLossless),
    "jpeg2000.dcm": dicom(syntax=uid.JPEG2000Lossless),
}
"""From these, 16-bit pixels come back as they were."""

ALIKE = {
    "float shares.tif": tiff(lambda p: np.float32(p / 65535)),
    "float logs.tif": tiff(lambda p: np.log(p / 7e4 + 0.1), compression="zlib"),
    "float white is zero.tif": tiff(lambda p: -np.float32(p), photometric="miniswhite"),
    "12 in 16.tif": tiff(lambda p: p >> 4),
    "12 in 16, high.png": plain(lambda p: p >> 4 << 4),
    "12 packed.tif": tiff(lambda p: p >> 4, bitspersample=12),
    "8 in 16.png": plain(lambda p: (p >> 8) * 257),
    "8.tif": tiff(lambda p: np.uint8(p >> 8), compression="lzw"),
    "8 palette.tif": tiff(
        lambda p: ~np.uint8(p >> 8), colormap=np.uint16([np.arange(255, -1, -1) * 257] * 3)
    ),
    "8 jpeg.tif": tiff(lambda p: colour(np.uint8(p >> 8)), compression="jpeg"),
    "8.BMP": plain(lambda p: colour(np.uint8(p >> 8))),
    "8.JPG": plain(lambda p: colour(np.uint8(p >> 8))),
    "signed.dcm": dicom(lambda p: np.int16(p - 32768.0)),
    "12 monochrome1.dcm": dicom(
        lambda p: ~p >> 4, PhotometricInterpretation="MONOCHROME1", BitsStored=12, HighBit=11
    ),
    "film by sign.dcm": dicom(
        PhotometricInterpretation="MONOCHROME1", PixelIntensityRelationshipSign=1
    ),
    "log by sign.dcm": dicom(np.invert, PixelIntensityRelationshipSign=-1),
}
"""From these comes the same picture, in other units."""
