"""A fault of the machine stops the job. It is never taken for a bad image, whose answer would be stored."""

import errno
import gzip
import io
import os
import resource
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from astropy.io import fits
from PIL import Image

from talktag.errors import InputError
from talktag.images.mosaics import Mosaics
from talktag.images.refs import ImageFile
from tiles import catalogue_rows, write_tile

FAULTS = ["ENOSPC", "EDQUOT", "ENOMEM", "EMFILE", "ENFILE", "EIO", "ESTALE", "ENOTCONN", "ETIMEDOUT", "EACCES"]


def failing(error):
    def fail(*_, **__):
        raise error

    return fail


def system_error(name):
    return OSError(code := getattr(errno, name), os.strerror(code))


@contextmanager
def limited(what, most):
    before = resource.getrlimit(what)
    resource.setrlimit(what, (most, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(what, before)


def cutout_in(folder):
    source = Mosaics(name="radio", kind="radio", mosaics="*.fits", size="1 arcmin")
    return source.locate(catalogue_rows([150, 30]), folder, folder)[0]


@pytest.fixture(params=["gzip", "tiled"])
def packed(request, tmp_path):
    path = write_tile(tmp_path / "a.fits", 150, 30)
    if request.param == "gzip":
        path.write_bytes(gzip.compress(path.read_bytes(), 1))
    else:
        fits.CompImageHDU(*fits.getdata(path, header=True, memmap=False)).writeto(path, overwrite=True)
    return cutout_in(tmp_path)


def test_a_full_temporary_folder_stops_the_job(packed):
    with pytest.raises(InputError, match=r"a\.fits.*TMPDIR"), limited(resource.RLIMIT_FSIZE, 1000):
        packed.checked()
    assert packed.checked().digest


def test_a_lost_temporary_folder_is_no_missing_image(packed, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with pytest.raises(InputError, match="TMPDIR"):
        packed.usable()


def test_too_many_open_files_stop_the_job(packed):
    for image in (packed, ImageFile(packed.path)):
        with pytest.raises(InputError, match="Too many open files"), limited(resource.RLIMIT_NOFILE, 0):
            image.checked()


@pytest.mark.parametrize("fault", FAULTS)
def test_a_file_that_the_machine_cannot_read_is_not_judged(tmp_path, monkeypatch, fault):
    image = ImageFile(str(write_tile(tmp_path / "a.fits", 150, 30, side=8)))
    monkeypatch.setattr(Path, "read_bytes", failing(system_error(fault)))
    for read in (image.checked, image.usable, image.pixels, image.position):
        with pytest.raises(OSError, match=r"a\.fits") as raised:
            read()
        assert raised.value.errno == getattr(errno, fault)


def test_a_disk_error_in_a_gzipped_tile_is_not_its_end(tmp_path, monkeypatch):
    path = write_tile(tmp_path / "a.fits", 150, 30, side=8)
    path.write_bytes(gzip.compress(path.read_bytes()))
    monkeypatch.setattr(gzip._PaddedFile, "read", failing(system_error("EIO")))
    with pytest.raises(OSError, match="Input/output error"):
        cutout_in(tmp_path)


@pytest.mark.parametrize("message", ["out of memory when reading image file", "decoder error -9"])
def test_a_decoder_without_memory_stops_the_job(write, monkeypatch, message):
    Image.linear_gradient("L").save(stream := io.BytesIO(), "PNG")
    monkeypatch.setattr("PIL.ImageFile.ImageFile.load", failing(OSError(message)))
    with pytest.raises(MemoryError):
        ImageFile(str(write("a.png", stream.getvalue()))).checked()


def test_a_wcs_is_not_dropped_for_lack_of_memory(tmp_path, monkeypatch):
    image = ImageFile(str(write_tile(tmp_path / "a.fits", 150, 30, side=8)))
    monkeypatch.setattr("astropy.wcs.Wcsprm", failing(MemoryError()))
    for read in (image.checked, image.position):
        with pytest.raises(MemoryError):
            read()


def test_a_path_that_leads_to_no_file_costs_only_its_subject(tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "loop").symlink_to("loop")
    reasons = [ImageFile(f"{tmp_path}/{name}").checked().reason for name in ("./gone", ".", "file/a", "loop")]
    assert reasons[0] == "missing" and all(each.startswith("unreadable") for each in reasons[1:])
