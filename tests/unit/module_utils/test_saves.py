"""Which files are copied, and which only linked."""

import os

import pytest

from plugins.module_utils._files import _listing, _saves
from plugins.module_utils._files._listing import File


def large(times):
    return {name: File(1 << 30, at * 10**9, 0o100644, 0) for name, at in times.items()}


EXTRACTION = {f"hidden/{number:x}.npy": number * 5 for number in range(1000)}


@pytest.mark.parametrize(
    ("times", "copied"),
    [
        ({"c-1/a": 0, "c-1/b": 20, "c-2/a": 900, "c-2/b": 920}, {"c-2/a", "c-2/b"}),
        ({"best.pt": 0, "step_1.pt": 500, "step_2.pt": 1000}, {"best.pt", "step_2.pt"}),
        ({"ckpt.pt": 0, "train.log": 5000}, {"ckpt.pt", "train.log"}),
        (EXTRACTION, set()),
        ({**EXTRACTION, "ckpt.pt": 2001}, {"ckpt.pt"}),
    ],
)
def test_a_save_is_a_burst_of_writing(times, copied):
    assert _saves.worth_copying(large(times), 0) == copied


def test_of_what_was_there_before_only_the_newest_save_counts():
    assert _saves.worth_copying(large({"train.bin": 0, "val.bin": 100}), 500) == {"val.bin"}


@pytest.mark.parametrize("path", ["out/ckpt.pt", "a.ckpt", "checkpoint-5/x.json", "pytorch_model.bin", "last.pt.tmp"])
def test_checkpoints_by_name(path):
    assert _saves.is_checkpoint(path)


@pytest.mark.parametrize("path", ["data/train.bin", "checkpoints/log.txt", "checkpoints/events.out.tfevents.1", "a.py"])
def test_other_files_by_name(path):
    assert not _saves.is_checkpoint(path)


def test_a_listing_that_is_cut_has_the_newest_folder(tmp_path):
    for folder, count in (("data", 50), ("out", 2)):
        (tmp_path / folder).mkdir()
        for number in range(count):
            (tmp_path / folder / str(number)).touch()
    os.utime(tmp_path / "data", (1, 1))
    found = _listing.read(str(tmp_path), limit=10)
    assert not found.whole and {"out/0", "out/1"} <= found.files.keys() and len(found.files) < 12
