import os
import stat
import struct
import zipfile

import pytest
from intake.samples import encoded, zipped
from support import from_contents, write_files

from grader.intake import Files, read_files

MB = 2**20
WORK = {"shapes.py": b"x = 1\n", "文档 🙂/proof.pdf": b"%PDF"}
JUNK = dict.fromkeys(
    [
        "__MACOSX/._shapes.py",
        ".ipynb_checkpoints/shapes-checkpoint.py",
        ".git/config",
        ".venv/lib/six.py",
        ".env",
        "__pycache__/shapes.pyc",
        "node_modules/a/b.py",
        "myenv/pyvenv.cfg",
        "myenv/bin/activate_this.py",
        "conda/conda-meta/history",
        "conda/Lib/os.py",
    ],
    b"junk",
)


@pytest.fixture(params=["folder", "zip", "memory"])
def read(request, tmp_path):
    def read(files):
        if request.param == "memory":
            return from_contents(files)
        if request.param == "folder":
            return read_files(write_files(tmp_path, files))
        return read_files(write_files(tmp_path, {"work.zip": zipped(files)}) / "work.zip")

    return read


def test_junk_is_skipped_silently(read):
    assert read(WORK | JUNK) == Files(WORK)


def test_work_in_the_top_of_an_environment_is_kept(read):
    assert read(WORK | {"pyvenv.cfg": b"", "bin/pip.py": b""}) == Files(WORK)


def test_junk_is_not_walked(tmp_path, monkeypatch):
    write_files(tmp_path, {"shapes.py": b""} | JUNK)
    walked, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda it: walked.append(it) or scandir(it))
    read_files(tmp_path)
    assert {os.path.relpath(it, tmp_path) for it in walked} == {".", "myenv", "conda"}


def test_inner_zips_are_opened(read):
    files = read({"a.zip": zipped({"b.ZIP": zipped({"shapes.py": "x"})})})
    assert files == Files({"a.zip/b.ZIP/shapes.py": b"x"})
    assert from_contents(files.contents) == files


def test_zips_past_the_depth_are_refused():
    files = {"shapes.py": b"x"}
    for _ in range(4):
        files = {"a.zip": zipped(files)}
    assert "only 3 deep" in from_contents(files).refusal


def test_large_or_broken_data_does_not_cost_the_work(read):
    images = {f"data/{number}.png": b"." for number in range(210)}
    files = read(WORK | images | {"talk.mp4": bytes(11 * MB), "data.zip": b"PK broken"})
    assert files.refusal is None and files.contents["shapes.py"] == WORK["shapes.py"]
    notes = " ".join(files.notes)
    assert "`talk.mp4`: it is over 10 MB" in notes and "`data.zip`: it is damaged" in notes
    assert "limit of 200 other files" in notes


def test_code_past_the_limit_is_refused(read):
    assert "`shapes.py`: it is over 1 MB" in read({"shapes.py": b"#" * (MB + 1)}).refusal


def test_deep_folders_are_refused(read):
    assert "over 20 folders deep" in read({"a/" * 21 + "shapes.py": b""}).refusal


def test_crowded_folder_is_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr("grader.intake.files.MAX_ENTRIES", 5)
    files = read_files(write_files(tmp_path, WORK | {f"data/{n}": b"" for n in range(6)}))
    assert files.contents == WORK and "`data/`: it holds over 5 files" in files.notes[0]


@pytest.mark.skipif(os.name != "posix", reason="needs links and pipes")
def test_links_and_pipes_are_not_opened(tmp_path):
    write_files(tmp_path, {"secret/key.py": b"secret", "work/shapes.py": b"x"})
    (tmp_path / "work/link.py").symlink_to(tmp_path / "secret/key.py")
    (tmp_path / "work/folder").symlink_to(tmp_path / "secret")
    os.mkfifo(tmp_path / "work/pipe.py")
    files = read_files(tmp_path / "work")
    assert files.contents == {"shapes.py": b"x"}
    for name in ("link.py", "folder", "pipe.py"):
        assert name in files.notes[0]
        assert "link or a special file" in read_files(tmp_path / "work" / name).refusal


def test_missing_path_is_refused(tmp_path):
    assert "No such file" in read_files(tmp_path / "gone.py").refusal


def patched(archive, offset, layout, value):
    """The zip with one field of its first index record changed."""
    data = bytearray(archive)
    struct.pack_into(layout, data, data.index(b"PK\x01\x02") + offset, value)
    return bytes(data)


PLAIN = zipped({"shapes.py": "x = 1\n"})
BAD_ZIPS = {
    "leads outside": zipped({"shapes.py": "", "../evil.py": ""}),
    "leads outside it": zipped({"a\\..\\..\\evil.py": ""}),
    "link": patched(PLAIN, 38, "<I", stat.S_IFLNK << 16),
    "encrypted": patched(PLAIN, 8, "<H", 1),
    "over 1 MB": patched(PLAIN, 24, "<I", 2**31),
    "overlap": patched(PLAIN, 20, "<I", 2**20),
    "damaged": PLAIN[:-30],
    "damaged or": patched(zipped({"shapes.py": bytes(4 * MB)}), 24, "<I", 10),
    "not Deflate": zipped({"shapes.py": ""}, zipfile.ZIP_BZIP2),
}


@pytest.mark.parametrize("cause", BAD_ZIPS)
def test_bad_zip_is_refused_with_its_cause(cause):
    files = from_contents({"work.zip": BAD_ZIPS[cause]})
    assert cause in files.refusal and not files.contents


def test_huge_index_is_refused_before_it_is_read():
    size = 17 * MB
    archive = bytes(size) + struct.pack("<4s4H2LH", b"PK\x05\x06", 0, 0, 9, 9, size, 0, 0)
    assert "lists too many files" in from_contents({"work.zip": archive}).refusal


def test_paths_are_made_relative_and_printable():
    files = from_contents({"/a\\b.py": b"", "./c\x1b\udc80.py": b""})
    assert list(files.contents) == ["a/b.py", "c\\x1b\\udc80.py"]
    assert "leads outside" in from_contents({"../a.py": b""}).refusal


def test_digest_covers_names_and_contents_only():
    samples = [{"a": "bc"}, {"ab": "c"}, {"a": "b", "c": ""}, {"a": "bd"}, {}]
    assert len({Files(encoded(it)).digest for it in samples}) == len(samples)
    assert Files(WORK, ("note",)).digest == Files(dict(reversed(WORK.items()))).digest
