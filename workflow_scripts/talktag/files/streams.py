"""Opening a user's file, which may be compressed or the one file in an archive."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from copy import copy
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from talktag.errors import InputError, refusing, sample
from talktag.settings import limits

DAMAGE = (EOFError, gzip.BadGzipFile, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error)
# By suffix: the bytes that such a file starts with, and what opens it.
COMPRESSIONS: dict[str, tuple[bytes, Callable[[Path], io.BufferedIOBase]]] = {
    ".gz": (b"\x1f\x8b", gzip.GzipFile),
    ".bz2": (b"BZh", bz2.BZ2File),
    ".xz": (b"\xfd7zXZ", lzma.LZMAFile),
}


class _Bounded(io.RawIOBase):
    """Stops a small archive from unpacking without end."""

    def __init__(self, stream: Any, path: Path) -> None:
        self.stream, self.path, self.allowance = stream, path, limits.unpacking_allowance(path)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        return self.stream.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        try:
            # In small steps, since zipfile unpacks all that it reads of an LZMA member.
            count = self.stream.readinto(memoryview(buffer)[: 2**14])
        except OSError as error:
            if error.errno is None:  # how bz2 reports damage
                raise EOFError(error) from error
            raise
        if self.stream.tell() > self.allowance:
            limits.check_unpacked(self.stream.tell(), self.path)
        return count


def _decompressed(path: Path, stack: ExitStack, suffix: str = "") -> io.BufferedReader:
    """A tar archive or a download may be compressed without a `suffix` that says so."""
    stream = stack.enter_context(path.open("rb"))
    for name, (start, opener) in COMPRESSIONS.items():
        if name == suffix or (suffix not in COMPRESSIONS and stream.peek().startswith(start)):
            return io.BufferedReader(_Bounded(stack.enter_context(opener(path)), path))
    return stream


def _zip_member(zipped: zipfile.ZipFile, path: Path, member: zipfile.ZipInfo) -> io.BufferedReader:
    with refusing(path, "has a password or an unusual compression. Unpack it and name the file inside.", RuntimeError):
        if member.compress_type != zipfile.ZIP_BZIP2:
            return io.BufferedReader(_Bounded(zipped.open(member), path))
        # zipfile would unpack gigabytes in one step.
        packed = copy(member)
        packed.compress_type, packed.file_size = zipfile.ZIP_STORED, member.compress_size
        del packed.CRC
        return io.BufferedReader(_Bounded(bz2.BZ2File(zipped.open(packed)), path))


@contextmanager
def _opening(path: Path) -> Iterator[ExitStack]:
    if not path.is_file():
        raise InputError(f"{path}: no such file. Check the path and the data set's `root`.")
    with (
        refusing(path, "is truncated or damaged ({}). Download or copy it again.", *DAMAGE),
        refusing(path, "holds text that is not UTF-8. Save the table again.", UnicodeDecodeError),
        ExitStack() as stack,
    ):
        yield stack


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith((".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz"))


@contextmanager
def open_archive(path: Path) -> Iterator[dict[str, Any]]:
    """The names of its files, each with a function that opens it. Nothing is extracted to disk."""
    with _opening(path) as stack:
        if path.suffix.lower() == ".zip":
            zipped = stack.enter_context(zipfile.ZipFile(path))
            entries: Any = ((m.filename, m.file_size, not m.is_dir(), m) for m in zipped.infolist())
            opener: Any = partial(_zip_member, zipped, path)
        else:
            tar = stack.enter_context(tarfile.open(fileobj=_decompressed(path, stack), mode="r:"))  # noqa: SIM115
            entries, opener = ((m.name, m.size, m.isfile(), m) for m in tar), tar.extractfile
        files, unpacked = {}, 0
        for name, size, is_file, entry in entries:
            unpacked += size + tarfile.BLOCKSIZE
            limits.check_unpacked(unpacked, path)
            is_from_macos = PurePosixPath(name).name.startswith(".") or "__MACOSX" in name
            if is_file and not is_from_macos:
                files[name] = partial(opener, entry)
        yield files


@contextmanager
def open_bytes(path: Path) -> Iterator[tuple[io.BufferedReader, str]]:
    """The unpacked bytes, and the suffix that says what they are."""
    with _opening(path) as stack:
        if is_archive(path):
            files = stack.enter_context(open_archive(path))
            if len(files) != 1:
                raise InputError(
                    f"{path}: holds {len(files)} files ({sample(files)}), not one. "
                    "Unpack it and name the file that you mean."
                )
            name, opener = files.popitem()
            stream = opener()
        else:
            name = path.stem if path.suffix.lower() in COMPRESSIONS else path.name
            stream = _decompressed(path, stack, path.suffix.lower())
        yield stack.enter_context(stream), PurePosixPath(name).suffix.lower()


def seekable(stream: io.BufferedReader) -> IO[bytes]:
    """For a format that is not read from front to back. What is compressed is unpacked in memory."""
    return stream if isinstance(stream.raw, io.FileIO) else io.BytesIO(stream.read())


@contextmanager
def decoded(stream: IO[bytes], path: Path, encoding: str) -> Iterator[IO[str]]:
    advice = "Save it as UTF-8, or name its encoding (such as cp1252 or utf-16) under `encoding`."
    with refusing(path, f"is not {encoding} text. {advice}", UnicodeError):
        yield io.TextIOWrapper(stream, encoding="utf-8-sig" if encoding == "utf-8" else encoding, newline="")
