"""Saves an export whole or not at all, and never over something that the user did not mean to lose.

An export carries no mark of ours, because a text or a patch has no place for one. Instead, the folder beside the
discussion has a receipt for each export, named after the digest of its bytes. If that folder is deleted, an earlier
export is merely taken for someone's own file.
"""

import contextlib
import hashlib
from pathlib import Path

from ...errors import InputError, StorageError
from ...format.model import Discussion
from ...runner.files import discussion_in
from ...storage import Store
from ...storage.whole_file import replace_whole


def save(data: bytes, path: Path, d: Discussion, store: Store, *, force: bool) -> None:
    try:
        if path.exists() and not path.is_file():  # /dev/stdout or a named pipe; for a folder, this fails
            path.write_bytes(data)
            return
        target = path.resolve()  # a link stays a link
        if target.exists():
            _refuse_discussion(path)
            if not (force or _may_replace(target, data, d, store)):
                raise InputError(
                    f"{path} exists, and is not an unedited export of this discussion. It is left as it is: "
                    "name another --output, or add --force to replace it."
                )
        target.parent.mkdir(parents=True, exist_ok=True)
        replace_whole(target, data)
    except (FileExistsError, NotADirectoryError, IsADirectoryError, PermissionError, RuntimeError) as error:
        reason = error.strerror if isinstance(error, OSError) else error  # RuntimeError is a loop of links
        raise InputError(f"{path} cannot be written: {reason}. Name another --output.") from None
    except OSError as error:
        raise StorageError(f"{path} cannot be written: {error.strerror}. It is left as it was.") from None
    with contextlib.suppress(StorageError):  # a discussion in a read-only folder can still be exported
        store.sidecar.save(_receipt_name(hashlib.sha256(data).hexdigest()), _receipt(d, len(d.messages)))


def _refuse_discussion(path: Path) -> None:
    try:
        if discussion_in(path):
            raise InputError(f"{path} is a discussion.")
    except InputError as error:
        raise InputError(f"{error} It is left as it is: name another --output.") from None


def _may_replace(target: Path, data: bytes, d: Discussion, store: Store) -> bool:
    if target.stat().st_size == 0:
        return True
    with target.open("rb") as present:
        digest = hashlib.file_digest(present, "sha256").hexdigest()
    if digest == hashlib.sha256(data).hexdigest():
        return True
    receipt = store.sidecar.load(_receipt_name(digest)) or b""
    count = receipt.partition(b" ")[0]
    return count.isdigit() and receipt == _receipt(d, int(count))


def _receipt_name(digest: str) -> str:
    return f"export-{digest}"


def _receipt(d: Discussion, messages: int) -> bytes:
    """Tells this discussion, however it has grown since, from a later one in a file of the same name."""
    said = [(message.speaker, message.text, message.proposed_text) for message in d.messages[:messages]]
    digest = hashlib.sha256(ascii((d.topic, d.started, said)).encode()).hexdigest()
    return f"{messages} {digest}".encode()
