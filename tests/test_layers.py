"""Cargo keeps the crates in layers. This does the same for the folders and files of each."""

import graphlib
import re
from pathlib import Path

import pytest

CRATES = sorted((Path(__file__).parent.parent / "crates").iterdir())


def first_names(text, root):
    """The first name of each path that starts at `root`, as in `crate::{a::b, c}`."""
    for start in re.finditer(rf"(?<![\w:]){root}(\w+|\{{[^;]*)", text):
        paths = start[1].removeprefix("{")
        while re.search(r"\{[^{}]*\}", paths):
            paths = re.sub(r"\{[^{}]*\}", "", paths)
        yield from re.findall(r"(?:^|,)\s*(\w+)", paths)


def imports(source):
    """For each module at the top of a crate, the others that it uses."""
    modules = {path.stem for path in source.iterdir()} - {"lib", "main"}
    homes = {module: module for module in modules}
    for module, names in re.findall(r"use (\w+)::([^;]*);", (source / "lib.rs").read_text()):
        if module in modules:
            homes |= dict.fromkeys(set(re.findall(r"\w+", names)) - modules, module)
    graph = {module: set() for module in modules}
    for file in source.rglob("*.rs"):
        parts = file.relative_to(source).with_suffix("").parts
        if parts[0] in modules and parts[-1] != "tests":
            text = re.sub("//.*", "", file.read_text().split("#[cfg(test)]\nmod tests {")[0])
            up_to_root = "super::" * (len(parts) - (parts[-1] == "mod"))
            names = [*first_names(text, "crate::"), *first_names(text, up_to_root)]
            graph[parts[0]] |= {homes[name] for name in names if name in homes} - {parts[0]}
    return graph


@pytest.mark.parametrize("crate", CRATES, ids=lambda crate: crate.name)
def test_no_crate_has_a_cycle(crate):
    graphlib.TopologicalSorter(imports(crate / "src")).prepare()


def test_a_cycle_is_seen(tmp_path):
    (tmp_path / "b").mkdir()
    (tmp_path / "lib.rs").write_text("pub use a::Thing;")
    (tmp_path / "a.rs").write_text("use crate::{b::{One, Two}, c};")
    (tmp_path / "b" / "inner.rs").write_text("use super::super::Thing;")
    assert imports(tmp_path) == {"a": {"b"}, "b": {"a"}}


def test_inputs_are_opened_through_the_journal():
    """These read the cache, pinned weights, a file's first bytes, or what is hashed or replaced."""
    exempt = ["corpus/src/cache", "corpus/src/guard", "model/src/weights.rs", "data/src/files.rs"]
    exempt += ["signoff/hashes.rs", "datasheet/mod.rs", "opened/src"]
    for file in (file for crate in CRATES for file in (crate / "src").rglob("*.rs")):
        if file.stem != "tests" and not any(part in file.as_posix() for part in exempt):
            text = file.read_text().split("#[cfg(test)]\nmod tests {")[0]
            assert not re.search(r"File::open\(|fs::read(_to_string)?\(", text), file


def test_only_the_top_crate_knows_clap():
    knowing = [crate.name for crate in CRATES if "clap." in (crate / "Cargo.toml").read_text()]
    assert knowing == ["secondpoll"]
