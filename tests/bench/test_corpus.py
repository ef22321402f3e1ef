"""The benchmark gets a published crate from Cargo's download cache."""

import shutil

from bench.corpus import crate_named, fetched_copy

FILES = {"Cargo.toml": '[package]\nname = "tiny"\nversion = "1.0.0"\n', "src/lib.rs": "// Empty.\n"}


def test_a_downloaded_crate_is_unpacked(tmp_path, monkeypatch):
    (tmp_path / "tiny-1.0.0/src").mkdir(parents=True)
    for name, text in FILES.items():
        (tmp_path / "tiny-1.0.0" / name).write_text(text)
    stem = tmp_path / "home/registry/cache/index/tiny-1.0.0"
    shutil.move(shutil.make_archive(stem, "gztar", tmp_path, stem.name), f"{stem}.crate")
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "home"))

    with fetched_copy(crate_named("tiny@1.0.0")) as copy:
        assert {name: (copy.root / name).read_text() for name in FILES} == FILES
