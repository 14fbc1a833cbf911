"""A picture of evidence as a DICONDE file: a DX image, with the indications in group 0014."""

import uuid
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from pydicom import Dataset, FileMetaDataset, uid

from agent.values.verdicts import inspection_of
from detector.arrays import Pixels
from detector.choices import Polarity

Row = Mapping[str, Any]

_DISPOSITIONS = {"accept": "ACCEPT", "review": "HOLD", "reject": "REJECT", "fault": "HOLD"}
_TYPES = {"crack": "CRACK", "porosity": "POR", "gas_hole": "POR", "inclusion": "INCL"}
_TYPES |= dict.fromkeys(("shrinkage", "lack_of_fusion", "lack_of_penetration"), "VOID")
_TYPES |= {"slag_inclusion": "INCL"}
# The standard wants these to be there, even if they are not known.
_UNKNOWN = (
    *("PatientBirthDate", "PatientSex", "ReferringPhysicianName", "StudyID", "AccessionNumber"),
    *("DetectorType", "PositionerType", "AnatomicRegionSequence", "AcquisitionContextSequence"),
)


def write_diconde(path: Path, dossier: Row, number: int, pixels: Pixels) -> None:
    """Write one of a verdict's pictures, counted from 1."""
    kept, at = dossier["evidence"][number - 1], dossier["decided_at"]
    own = [
        i for i in dossier["indications"] if (i["view"], i["page"]) == (kept["view"], kept["page"])
    ]
    image = _dataset(**dict.fromkeys(_UNKNOWN))
    image.update(
        _dataset(
            SpecificCharacterSet="ISO_IR 192",
            SOPClassUID=uid.DigitalXRayImageStorageForProcessing,
            SOPInstanceUID=_uid(kept["id"]),
            StudyInstanceUID=_uid(inspection_of(dossier["id"])),
            SeriesInstanceUID=_uid(f"{dossier['id']} series"),
            # DICONDE's component name and id are these two tags.
            PatientName=_text(dossier["part_id"], 64).translate(dict.fromkeys(b"^=", "_")),
            PatientID=_text(dossier["part_id"], 64),
            StudyDate=f"{at:%Y%m%d}",
            StudyTime=f"{at:%H%M%S.%f}",
            TimezoneOffsetFromUTC="+0000",
            Modality="DX",
            Manufacturer="Flawgate",
            InstitutionalDepartmentName=_text(dossier["cell"], 64),
            SoftwareVersions=["DICONDE15", version("flawgate")],
            SeriesNumber=1,
            InstanceNumber=number,
            ImageComments=_text(
                f"part {dossier['part_id']}, view {kept['view']}, fingerprint "
                f"{dossier['fingerprint']}: {dossier['verdict']}. {dossier['reason'] or ''}",
                10_000,
            ),
            ImageType=["DERIVED", "PRIMARY", ""],
            PresentationIntentType="FOR PROCESSING",
            ImageLaterality="U",
            PatientOrientation=["L", "F"],
            BurnedInAnnotation="NO",
            LossyImageCompression="00",
            PixelIntensityRelationship="LIN",
            PixelIntensityRelationshipSign=1 if kept["polarity"] == Polarity.VOIDS_BRIGHT else -1,
            RescaleIntercept=0,
            RescaleSlope=1,
            RescaleType="US",
            PresentationLUTShape="IDENTITY",
            EvaluatorSequence=[_evaluator(dossier, own)],
        )
    )
    if pixel_mm := kept["pixel_mm"]:
        image.PixelSpacing = image.ImagerPixelSpacing = [f"{pixel_mm:.8g}"] * 2
    image.file_meta = FileMetaDataset()
    image.set_pixel_data(pixels, "MONOCHROME2", 8 * pixels.itemsize, generate_instance_uid=False)
    image.save_as(path, enforce_file_format=True, overwrite=False)


def _evaluator(dossier: Row, indications: list[Row]) -> Dataset:
    def indication(row: Row) -> Dataset:
        broken = (one for one in dossier["reasons"] if row["number"] in (one["indications"] or ()))
        within = "fault" if dossier["verdict"] == "fault" else "accept"
        outcome = next((one["outcome"] for one in broken), within)
        ring = np.ravel([*row["outline"], row["outline"][0]]).tolist()
        region = _dataset(
            GraphicType="POLYLINE",
            NumberOfGraphicPoints=len(ring) // 2,
            GraphicData=ring,
        )
        return _dataset(
            IndicationNumber=row["number"],
            IndicationLabel=_text(row["class"], 16),
            IndicationDescription=_text(
                f"{row['class']}, score {row['score']:.2f}, length {row['length_px']:g} px", 1024
            ),
            IndicationType=_TYPES.get(row["class"]),
            IndicationDisposition=_DISPOSITIONS[outcome],
            IndicationROISequence=[region],
        )

    return _dataset(
        EvaluatorNumber=1,
        EvaluatorName="Flawgate^",
        EvaluationAttempt=1,
        IndicationSequence=list(map(indication, indications)),
    )


def _dataset(**values: Any) -> Dataset:
    dataset = Dataset()
    for keyword, value in values.items():
        setattr(dataset, keyword, value)
    return dataset


def _uid(name: str) -> str:
    """The same evidence always gets the same one, so an archive can tell a repeat."""
    return f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, name).int}"


def _text(text: str, most_bytes: int) -> str:
    plain = "".join(c if c.isprintable() and c != "\\" else "_" for c in text)
    return plain.encode()[:most_bytes].decode(errors="ignore")
