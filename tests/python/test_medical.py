"""Scans are read with their spacing, and labels lie on them in other programs too."""

import time
from pathlib import Path

import nibabel
import nrrd
import numpy as np
import pandas as pd
import pydicom
import pytest
import SimpleITK as sitk
from PIL import Image
from scipy.spatial.transform import Rotation

import fhseg
from saved import GREY, cut_short, files, pixels_of

# Slices, rows and columns.
SCAN = np.stack([GREY, GREY, GREY[::-1], GREY[:, ::-1], GREY]).astype("i2") * 4 - 500
SCAN += np.random.default_rng(0).integers(0, 20, SCAN.shape, "i2")
SPACING = (3.0, 0.8, 0.5)
TURN = Rotation.from_euler("xyz", [20, -35, 50], degrees=True).as_matrix()
DIRECTIONS = {
    "plain": np.eye(3),
    "flipped": np.diag([-1, 1, 1]),
    "sagittal": np.eye(3)[[2, 0, 1]],
    "oblique": TURN,
    "oblique and flipped": TURN * [1, -1, 1],
}
TO_DICOM = np.array([-1, -1, 1])


def affine_of(direction):
    return nibabel.affines.from_matvec(direction * SPACING[::-1], [-91.5, 40.25, 7])


def expected_labels(spacing=SPACING):
    return fhseg.segment(SCAN, spacing=spacing, channel_axis=None)


def save_nifti(path, affine, voxels=SCAN):
    nibabel.save(nibabel.Nifti1Image(voxels.T, affine), path)


def save_nrrd(path, affine):
    header = {"space": "RAS", "space directions": affine[:3, :3].T, "space origin": affine[:3, 3]}
    nrrd.write(path, SCAN.T, header)


def save_dicom(folder, affine, series="1.2.3"):
    """File names run against the slices' order, and each slice has an offset of its own."""
    Path(folder).mkdir(exist_ok=True)
    steps = affine[:3, :3].T * TO_DICOM
    for index, pixels in enumerate(SCAN):
        data = pydicom.Dataset()
        data.SOPClassUID, data.Modality = pydicom.uid.CTImageStorage, "CT"
        data.SeriesDescription = "Abdomen"
        data.SeriesInstanceUID, data.SOPInstanceUID = series, f"{series}.{index}"
        data.set_pixel_data((pixels + 1000 + index).astype("u2"), "MONOCHROME2", 16)
        data.RescaleSlope, data.RescaleIntercept = 1, -1000 - index
        data.PixelSpacing, data.SliceThickness = list(SPACING[1:]), 1
        data.ImageOrientationPatient = (steps[:2].T / SPACING[:0:-1]).T.round(9).ravel().tolist()
        corner = affine[:3, 3] * TO_DICOM + index * steps[2]
        data.ImagePositionPatient = corner.round(6).tolist()
        data.save_as(f"{folder}/{series}.{9 - index}", enforce_file_format=True)


@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("source", ["in.nii.gz", "in.nii", "in.img", "in.hdr", "in.nrrd", "series"])
def test_labels_lie_on_the_scan(fhseg_cli, source, direction):
    affine = affine_of(DIRECTIONS[direction])
    {"series": save_dicom, "in.nrrd": save_nrrd}.get(source, save_nifti)(source, affine)
    line = fhseg_cli(f"segment {source} -o l.nii.gz --mean m.nrrd")
    assert "5 x 48 x 64 voxels" in line and "spacing 3 x 0.8 x 0.5 mm" in line
    labels = nibabel.load("l.nii.gz")
    scan = SCAN
    if source == "series" and np.linalg.det(affine) < 0:
        # A series has no order but that along its slices' normal.
        scan, affine = (
            SCAN[::-1],
            affine @ nibabel.affines.from_matvec(np.diag([1, 1, -1]), [0, 0, 4]),
        )
    assert np.array_equal(pixels_of(source)[..., 0], scan)
    assert np.allclose(labels.affine, affine, atol=1e-4)
    spacing = np.linalg.norm(labels.affine[:3, :3], axis=0)[::-1]
    ours = np.asarray(labels.dataobj).T
    expected = fhseg.segment(scan, spacing=spacing, channel_axis=None)
    assert ours.dtype == np.int32 and fhseg.metrics.scores(ours, expected).covering > 0.99
    header = nrrd.read_header("m.nrrd")
    assert np.allclose((header["space directions"] * TO_DICOM).T, affine[:3, :3], atol=1e-4)
    assert np.allclose(header["space origin"] * TO_DICOM, affine[:3, 3], atol=1e-4)
    assert np.allclose(sitk.ReadImage("l.nii.gz").GetOrigin(), header["space origin"], atol=1e-4)


def test_both_of_a_niftis_transforms_are_kept(fhseg_cli):
    image = nibabel.Nifti1Image(SCAN.T, None)
    image.set_qform(affine_of(np.eye(3)), "scanner")
    image.set_sform(affine_of(TURN + 0.1), "mni")
    image.header.set_slope_inter(2, -7)
    image.to_filename("in.nii")
    fhseg_cli("segment in.nii -o l.nii")
    source, labels = (nibabel.load(name) for name in ("in.nii", "l.nii"))
    for form in ("get_qform", "get_sform"):
        (first, code), (second, same_code) = (
            getattr(i, form)(coded=True) for i in (source, labels)
        )
        assert np.array_equal(first, second) and code == same_code
    assert np.array_equal(pixels_of("in.nii")[..., 0], source.get_fdata().T)
    assert labels.get_fdata().min() == 1


def test_a_tilted_gantry_keeps_its_shear(fhseg_cli):
    affine = affine_of(np.array([[1, 0, 0], [0, 1, 0.3], [0, 0, 1]]))
    save_dicom("series", affine)
    fhseg_cli("segment series -o l.nii.gz")
    assert np.allclose(nibabel.load("l.nii.gz").affine, affine, atol=1e-4)


def test_the_files_spacing_is_used_and_measures_the_regions(fhseg_cli):
    save_nifti("in.nii", np.diag([0.5, 0.75, 3, 1]))
    line = fhseg_cli("segment in.nii -o l.npy --stats s.csv --overlay o.png --colorize c.nii.gz")
    assert "l.npy keeps no position" in line and "o.png shows slice 2" in line
    assert np.array_equal(np.load("l.npy"), expected_labels((3, 0.75, 0.5)))
    assert pd.read_csv("s.csv")["volume_mm3"].sum() == pytest.approx(SCAN.size * 1.125)
    assert Image.open("o.png").size == (64, 48)
    assert np.array_equal(pixels_of("c.nii.gz"), fhseg.colorize(np.load("l.npy")))
    fhseg_cli("segment in.nii -o l.npy --spacing 1,1,1")
    assert np.array_equal(np.load("l.npy"), expected_labels(None))
    assert "is a volume" in fhseg_cli("segment in.nii -o l.npy --method ncut", status=1)
    assert "volume's labels" in fhseg_cli("segment in.nii -o l.png", status=1)


def test_a_frame_is_a_time_point_or_else_a_slice(fhseg_cli):
    affine = affine_of(TURN)
    save_nifti("series.nii.gz", affine, np.stack([SCAN * 0, SCAN]))
    assert "2 volumes" in fhseg_cli("segment series.nii.gz -o l.nii", status=1)
    assert np.array_equal(pixels_of("series.nii.gz", frame=1)[..., 0], SCAN)
    fhseg_cli("segment series.nii.gz -o l.nii --frame 1")
    assert nibabel.load("l.nii").shape == SCAN.T.shape
    save_nifti("one.nii", affine)
    fhseg_cli("segment one.nii -o l.nii --frame 3")
    assert np.allclose(
        nibabel.load("l.nii").affine @ [5, 6, 0, 1], affine @ [5, 6, 3, 1], atol=1e-4
    )


def test_one_dicom_file_is_a_picture_in_its_place(fhseg_cli):
    save_dicom("series", affine := affine_of(TURN))
    assert "48 x 64 pixels" in fhseg_cli("segment series/1.2.3.9 -o l.nii.gz --overlay o.png")
    assert np.allclose(
        nibabel.load("l.nii.gz").affine[:, [0, 1, 3]], affine[:, [0, 1, 3]], atol=1e-4
    )


def test_a_folder_of_scans_is_a_batch(fhseg_cli):
    Path("in").mkdir()
    save_dicom("in/first", affine_of(TURN))
    save_nifti("in/second.nii.gz", affine_of(TURN))
    nibabel.AnalyzeImage(SCAN.T, np.eye(4)).to_filename("in/third.img")
    for _ in range(2):
        fhseg_cli("segment in -o in/out")
    assert files("in/out") == ["first.nii.gz", "second.nii.gz", "third.nii.gz"]


def test_a_batch_lets_one_thread_at_a_time_into_itk(fhseg_cli, monkeypatch):
    Path("in").mkdir()
    for index in range(4):
        nrrd.write(f"in/{index}.nrrd", SCAN.T)
    inside, counts = [], []

    def watched(call):
        def wait_and_call(*arguments, **options):
            inside.append(call)
            counts.append(len(inside))
            time.sleep(0.02)
            result = call(*arguments, **options)
            inside.pop()
            return result

        return wait_and_call

    monkeypatch.setattr(sitk, "WriteImage", watched(sitk.WriteImage))
    monkeypatch.setattr(sitk.ImageFileReader, "Execute", watched(sitk.ImageFileReader.Execute))
    fhseg_cli("segment in -o out --format nrrd --threads 4")
    assert counts == [1] * 8


def test_an_nrrd_in_microns_is_not_measured_in_millimetres(fhseg_cli):
    steps = np.diag([0.5, 0.5, 2])
    header = {"space": "LPS", "space directions": steps, "space units": ["microns"] * 3}
    nrrd.write("in.nrrd", SCAN.T, header)
    assert "spacing 2 x 0.5 x 0.5 ->" in fhseg_cli("segment in.nrrd -o l.nrrd --stats s.csv")
    assert np.allclose(nrrd.read_header("l.nrrd")["space directions"], steps)
    assert "mm3" not in Path("s.csv").read_text()


def test_a_series_must_be_one_whole_volume(fhseg_cli):
    save_dicom("series", affine_of(TURN))
    save_dicom("series", affine_of(np.eye(3)), "1.2.4")
    message = fhseg_cli("segment series -o l.nii", status=1)
    assert "2 DICOM series" in message and "1 (Abdomen, 5 files)" in message
    fhseg_cli("segment series -o l.nii --frame 1")
    assert np.allclose(nibabel.load("l.nii").affine, affine_of(np.eye(3)))
    Path("series/1.2.4.7").unlink()
    assert "missing" in fhseg_cli("segment series -o l.nii --frame 1", status=1)


@pytest.mark.parametrize("source", ["in.nii.gz", "in.nii", "in.nrrd", "series", "series/1.2.3.5"])
@pytest.mark.parametrize("share", [0.05, 0.8])
def test_a_scan_cut_short_is_an_error(fhseg_cli, source, share):
    is_dicom = source.startswith("series")
    save = save_dicom if is_dicom else save_nrrd if source == "in.nrrd" else save_nifti
    save("series" if is_dicom else source, affine_of(TURN))
    cut_short("series/1.2.3.5" if is_dicom else source, share)
    assert fhseg_cli(f"segment {source} -o l.nii", status=1).count("\n") == 1
    assert not Path("l.nii").exists()
