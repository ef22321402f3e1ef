"""A dependency that only benches or examples use is not built, and no verdict shows it."""

import pytest
from crates import manifest

from gamma_framework.rust.cargo.metadata import load_project
from gamma_framework.rust.cargo.resolution import resolve
from gamma_framework.rust.cargo.unused import skipped_packages

CODE = "pub fn next(a: i32) -> i32 { a + 1 }\n"
PLAIN = "#[test] fn holds() { assert_eq!(next(1), 2) }\n"
RUN = ("--mutators", "arith.add_to_sub")
DEPENDENCIES = """
[dev-dependencies]
heavy-kit = { path = "../heavy" }
light = { path = "../light" }
"""


@pytest.fixture
def subject(crate, tmp_path):
    """`heavy-kit` has a build script, a proc macro, and a dependency that `light` shares."""

    def make(source, **files):
        heavy = '[dependencies]\ncommon.path = "../common"\nderive.path = "../derive"'
        made = crate(
            {
                "Cargo.toml": manifest(extra=DEPENDENCIES),
                "src/lib.rs": source,
                "benches/speed.rs": "fn main() { heavy_kit::two(); }",
                "tests/light.rs": "#[test] fn shares() { assert_eq!(light::one(), 1) }",
                "../heavy/Cargo.toml": manifest("heavy-kit", extra=heavy),
                "../heavy/build.rs": f'fn main() {{ std::fs::write(r"{tmp_path}/built", "").unwrap() }}',
                "../heavy/src/lib.rs": "pub fn two() -> i32 { derive::same!(2 * common::one()) }",
                "../derive/Cargo.toml": manifest("derive", extra="[lib]\nproc-macro = true"),
                "../derive/src/lib.rs": """
                    use proc_macro::TokenStream;
                    #[proc_macro] pub fn same(code: TokenStream) -> TokenStream { code }
                """,
                "../light/Cargo.toml": manifest(
                    "light", extra='[dependencies]\ncommon.path = "../common"'
                ),
                "../light/src/lib.rs": "pub use common::one;",
                "../common/Cargo.toml": manifest("common"),
                "../common/src/lib.rs": "pub fn one() -> i32 { 1 }",
                **files,
            }
        )
        assert made.command("cargo", "generate-lockfile", "--offline").returncode == 0
        return made

    return make


def unused(crate, *features):
    project = load_project(crate.root)
    resolution = resolve(project, project.packages, [f"--features={name}" for name in features])
    tested = [package.name for package in project.packages]
    return tuple(skipped_packages(project, resolution, tested).unused)


def was_built(crate):
    return (crate.home / "built").exists()


def test_it_is_built_only_once_a_test_names_it(subject):
    crate = subject("/// ```\n/// subject::next(light::one());\n/// ```\n" + CODE)
    assert unused(crate) == ("derive@0.1.0", "heavy-kit@0.1.0")
    assert crate.run(*RUN).outcomes() == ["survived"]
    warm = crate.run(*RUN, "--show-build").stderr
    assert "Finished" in warm
    assert "Compiling" not in warm
    assert not was_built(crate)

    crate.write(
        {"tests/new.rs": "#[test] fn t() { assert_eq!(subject::next(1), heavy_kit::two()) }"}
    )
    assert crate.run(*RUN).outcomes() == ["killed"]
    assert was_built(crate)


HIDDEN = {
    "macro": CODE
    + """
        #[cfg(test)] macro_rules! from { ($name:ident) => { $name::two() } }
        #[test] fn holds() { assert_eq!(next(1), from!(heavy_kit)) }
    """,
    "doctest": '#[doc = include_str!("../notes/next.txt")]\n' + CODE,
    "example": CODE
    + """
        #[test] fn holds() {
            let example = std::env::current_exe().unwrap().with_file_name("../examples/show");
            assert_eq!(std::process::Command::new(example).status().unwrap().code(), Some(next(1)));
        }
    """,
}


@pytest.mark.parametrize("road", HIDDEN)
def test_a_use_that_the_text_does_not_show_still_judges(subject, road):
    crate = subject(
        HIDDEN[road],
        **{
            "notes/next.txt": "```\nassert_eq!(subject::next(1), heavy_kit::two());\n```",
            "examples/show.rs": "fn main() { std::process::exit(heavy_kit::two()) }",
        },
    )
    assert "heavy-kit@0.1.0" in unused(crate)
    assert crate.run(*RUN).outcomes() == ["killed"]
    assert was_built(crate)


@pytest.mark.parametrize(
    "files",
    [
        {"tests/more/mod.rs": "#[macro_use] extern crate heavy_kit;"},
        {"tests/a.rs": "use heavy_kit as kit;"},
        {"README.md": "```\nheavy_kit :: two();\n```"},
        {"Cargo.toml": manifest(extra=DEPENDENCIES + '[[bench]]\nname = "speed"\ntest = true')},
        {"Cargo.toml": manifest(extra=DEPENDENCIES.replace("dev-", ""))},
    ],
    ids=["extern", "renamed", "readme", "tested-bench", "not-dev"],
)
def test_nothing_is_skipped_that_a_test_may_use(subject, files):
    assert unused(subject(CODE, **files)) == ()


def test_what_a_member_needs_is_kept_though_no_test_names_the_member(subject):
    extra = DEPENDENCIES + 'inner.path = "inner"\n[workspace]'
    inner = manifest("inner", extra='[dependencies]\nderive.path = "../../derive"')
    files = {"Cargo.toml": manifest(extra=extra), "inner/Cargo.toml": inner, "inner/src/lib.rs": ""}
    assert unused(subject(CODE, **files)) == ("heavy-kit@0.1.0",)


def test_an_optional_dependency_is_kept_if_a_feature_turns_it_on(subject):
    extra = """
        [dependencies]
        derive = { path = "../derive", optional = true }
        [features]
        inner = ["dep:derive"]
        outer = ["inner"]
    """
    crate = subject(CODE, **{"Cargo.toml": manifest(extra=extra + DEPENDENCIES)})
    assert unused(crate) == ("derive@0.1.0", "heavy-kit@0.1.0")
    assert unused(crate, "outer") == ("heavy-kit@0.1.0",)


def test_no_lock_file_is_needed_and_none_is_written(subject):
    crate = subject(CODE + PLAIN)
    (crate.root / "Cargo.lock").unlink()
    assert unused(crate) == ("derive@0.1.0", "heavy-kit@0.1.0")
    assert not (crate.root / "Cargo.lock").exists()


@pytest.mark.parametrize("lock", ["[[package", "package = 3", "[[package]]\nname = 1"])
def test_with_a_damaged_lock_file_everything_is_built(subject, lock):
    crate = subject(CODE + PLAIN)
    crate.write({"Cargo.lock": lock})
    assert unused(crate) == ()


def test_a_rebuilt_mutant_does_not_build_it_either(subject, tmp_path):
    source = "pub const TWO: i32 = 1 + 1;\n#[test] fn holds() { assert_eq!(TWO, 2) }"
    assert subject(source).run(*RUN, "--rebuild-lane").outcomes() == ["killed"]
    assert not (tmp_path / "built").exists()
