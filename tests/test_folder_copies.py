"""A build folder is copied while other processes work in it."""

import errno
import os
from unittest import mock

import pytest

from gamma_framework.ground.host.files import copy_folder_in_use, remove


def test_what_vanishes_during_the_copy_is_left_out(tmp_path):
    (built := tmp_path / "built").mkdir()
    (built / "temporary").mkdir()
    for name in ("temporary/part.o", "temporary.o", "kept.rlib"):
        (built / name).write_text(name)

    def after_listing(folder, names):
        remove(built / "temporary")
        remove(built / "temporary.o")
        return ()

    copy_folder_in_use(built, tmp_path / "copy", after_listing)
    assert os.listdir(tmp_path / "copy") == ["kept.rlib"]


def test_a_file_that_cannot_be_copied_is_named(tmp_path, monkeypatch):
    (built := tmp_path / "built").mkdir()
    (built / "kept.rlib").touch()
    full = OSError(errno.ENOSPC, "No space left on device")
    monkeypatch.setattr("shutil.copyfile", mock.Mock(side_effect=full))
    with pytest.raises(OSError, match="No space left") as raised:
        copy_folder_in_use(built, tmp_path / "copy", lambda *_: ())
    assert raised.value.filename == str(built / "kept.rlib")
