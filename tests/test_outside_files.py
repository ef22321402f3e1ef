"""A mutant cannot change the user's files, beyond what the tests change with no mutant."""

import pytest
from crates import manifest

ARGS = ("--no-doctests", "--mutators")


@pytest.fixture
def home(tmp_path, seccomp):
    (tmp_path / "home" / "papers").mkdir(parents=True)
    (tmp_path / "home" / "papers" / "thesis").write_text("keep")
    return tmp_path / "home"


def cleaner(home):
    return f"""
    use std::path::PathBuf;
    pub fn cache(testing: bool) -> PathBuf {{
        if testing {{ std::env::temp_dir().join("cache") }} else {{ r"{home}/papers".into() }}
    }}
    #[test] fn t() {{
        std::fs::create_dir_all(cache(true)).unwrap();
        std::fs::remove_dir_all(cache(true)).unwrap();
    }}"""


def test_a_refused_write_harms_nothing_and_is_no_kill(crate, home):
    subject = crate(cleaner(home))
    run = subject.run(*ARGS, "cond.always_false")
    assert run.outcomes() == ["survived"]
    assert "files outside the scratch space protected" in run.stdout
    subject.gamma("audit", "--no-doctests")
    assert (home / "papers" / "thesis").read_text() == "keep"


def test_the_user_can_allow_a_folder(crate, home):
    subject = crate({"src/lib.rs": cleaner(home), "gamma.toml": 'allow-write = ["../home"]'})
    assert subject.run(*ARGS, "cond.always_false").outcomes() == ["survived"]
    assert not (home / "papers").exists()


@pytest.mark.parametrize("name", ['"work"', "std::process::id().to_string()"])
def test_a_test_writes_where_it_always_does_and_what_a_mutant_leaves_is_removed(crate, home, name):
    run = crate(f"""
    pub fn checked(x: u32) -> u32 {{ x + 3 }}
    pub fn unchecked(x: u32) -> u32 {{ x * 3 + 7 }}
    #[test] fn t() {{
        unchecked(40);
        let folder = std::path::Path::new(r"{home}").join({name});
        std::fs::create_dir(&folder).unwrap();
        assert_eq!(checked(5), 8);
        std::fs::remove_dir(&folder).unwrap();
    }}""").run(*ARGS, "arith")
    assert set(run.outcomes("checked")) == {"killed"}
    assert set(run.outcomes("unchecked")) == {"survived"}
    assert [path.name for path in home.iterdir()] == ["papers"]
    assert "subject lib t left files outside" in run.stdout


def test_the_only_copy_of_a_file_is_not_taken_for_a_leftover(crate, home):
    crate(f"""
    pub fn f(x: u32) -> u32 {{ x + 3 }}
    #[test] fn t() {{
        std::fs::rename(r"{home}/papers", r"{home}/saved").unwrap();
        assert_eq!(f(5), 8);
        std::fs::rename(r"{home}/saved", r"{home}/papers").unwrap();
    }}""").run(*ARGS, "arith.add_to_mul", "-j", "1", status=3)
    assert [path.read_text() for path in home.glob("*/thesis")] == ["keep"]


def test_a_test_that_cannot_be_watched_meets_mutants_only_with_consent(crate, home):
    subject = crate("""
    pub fn f(x: u32) -> u32 { x + 3 }
    pub fn g(x: u32) -> u32 { x + 4 }
    #[test] fn other() { assert_eq!(g(5), 9); }
    #[test] fn t() {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        assert!(status.contains("NoNewPrivs:\\t0"));
        assert_eq!(f(5) + g(5), 17);
    }""")
    run = subject.run(*ARGS, "arith.add_to_mul", status=3)
    assert run.outcomes() == ["pending", "killed"]
    assert "`--allow-unprotected` was not given" in run.stdout
    run = subject.run(*ARGS, "arith.add_to_mul", "--allow-unprotected")
    assert run.outcomes() == ["killed", "killed"]
    assert "files outside the scratch space partly protected" in run.stdout
    assert "subject lib t fails when its writes are watched" in run.stdout


CLEARS = """
pub fn fresh(base: &std::path::Path) {
    let dir = base.join("generated");
    let _ = std::fs::remove_dir_all(&dir);
    std::fs::create_dir_all(&dir).unwrap();
}"""


def test_a_mutated_build_script_harms_nothing(crate, home):
    subject = crate(
        {
            "Cargo.toml": manifest(
                extra='[build-dependencies]\nstage = { path = "stage" }\n[workspace]'
            ),
            "build.rs": f'fn main() {{ stage::fresh(r"{home}/papers".as_ref()); }}',
            "src/lib.rs": "#[test] fn t() {}",
            "stage/Cargo.toml": manifest("stage"),
            "stage/src/lib.rs": CLEARS,
        }
    )
    for _ in ("cold", "warm"):
        run = subject.run("--workspace", *ARGS, "literal.str_to_empty")
        assert run.outcomes() == ["survived"]
    subject.gamma("audit", "--workspace", "--no-doctests")
    assert (home / "papers" / "thesis").read_text() == "keep"


def test_a_mutated_proc_macro_harms_nothing_while_doctests_compile(crate, home):
    subject = crate(
        {
            "Cargo.toml": manifest(extra="[lib]\nproc-macro = true"),
            "src/lib.rs": CLEARS.replace("pub fn", "fn")
            + f"""
            /// ```
            /// subject::prepare!();
            /// ```
            #[proc_macro]
            pub fn prepare(tokens: proc_macro::TokenStream) -> proc_macro::TokenStream {{
                fresh(r"{home}/papers".as_ref());
                tokens
            }}""",
        }
    )
    run = subject.run("--mutators", "literal.str_to_empty", "--re", "generated")
    assert run.outcomes() == ["survived"]
    subject.gamma("audit")
    assert (home / "papers" / "thesis").read_text() == "keep"


def test_a_mutant_cannot_delete_the_executables(crate, home):
    run = crate(
        CLEARS
        + """
        pub fn word() -> &'static str { "word" }
        #[test] fn clears() { fresh(std::env::current_exe().unwrap().parent().unwrap()); }
        #[test] fn t() { assert_eq!(word(), "word"); }"""
    ).run(*ARGS, "literal.str_to_empty", "--jobs", "1")
    assert run.outcomes() == ["survived", "killed"]


def test_a_mutated_build_script_cannot_spoil_the_source_for_later_mutants(crate, home):
    subject = crate(
        {
            "Cargo.toml": manifest(
                extra='[build-dependencies]\nstage = { path = "stage" }\n[workspace]'
            ),
            "build.rs": 'fn main() { stage::fresh("data".as_ref()); }',
            "data/input": "needed",
            "src/lib.rs": '#[test] fn t() { assert_eq!(include_str!("../data/input"), "needed"); }',
            "stage/Cargo.toml": manifest("stage"),
            "stage/src/lib.rs": CLEARS.replace("\n}", '\n    let _ = "idle";\n}'),
        }
    )
    run = subject.run("--workspace", *ARGS, "literal.str_to_empty")
    assert (run.rebuilt, run.outcomes()[1]) == (2, "survived")
