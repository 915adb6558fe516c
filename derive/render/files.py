"""Files are written whole or not at all."""

import os
import shutil
from pathlib import Path

from derive.errors import DeriveError

STREAMS = {"/dev/stdout": 1, "/dev/fd/1": 1, "/dev/stderr": 2, "/dev/fd/2": 2}


def write_whole(path: str | os.PathLike[str], data: bytes) -> None:
    """Make missing folders, follow links, and leave an old file as it was if anything fails."""
    path = Path(path)
    try:
        if path.is_dir():
            raise DeriveError("this is a folder. Name a file in it.", file=str(path))
        if str(path) in STREAMS or (path.exists() and not path.is_file()):
            # By descriptor: opening /dev/stdout anew would empty a file that the shell appends to.
            with open(os.dup(STREAMS[str(path)]) if str(path) in STREAMS else path, "wb") as device:
                device.write(data)
        else:
            replace_file(Path(os.path.realpath(path)), data)
    except (FileExistsError, NotADirectoryError):
        raise DeriveError("cannot be written: a file stands where its folder should be.", file=str(path)) from None
    except (OSError, ValueError) as error:
        cause = (getattr(error, "strerror", None) or str(error)).lower()
        raise DeriveError(f"cannot be written: {cause}. Choose another place.", file=str(path)) from None


def replace_file(target: Path, data: bytes) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    existed = os.path.lexists(target)
    if existed:
        # A rename would replace even a write-protected file.
        os.close(os.open(target, os.O_WRONLY))
    draft = target.with_name(f".derive-{os.urandom(6).hex()}")
    try:
        with draft.open("xb") as file:
            if existed:
                shutil.copymode(target, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
