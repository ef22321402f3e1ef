"""No test, and no earlier mutant, gets a mutant killed that would survive by itself."""

import socket

import pytest

WEAK = "".join(f"pub fn weak{n}(a: i32) -> i32 {{ a + 3 }}\n" for n in range(6))
CALLS = "".join(f"weak{n}(5); " for n in range(6))
PAUSE = "std::thread::sleep(std::time::Duration::from_millis(40));"
ARGS = ("--mutators", "arith.add_to_mul", "--no-doctests", "-j4")


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def test_tests_that_hold_a_fixed_port_run_apart(crate, port):
    body = f"""
        let _turn = TURN.lock();
        let _held = std::net::TcpListener::bind("127.0.0.1:{port}").unwrap();
        {CALLS} {PAUSE}
    """
    turn = "#[cfg(test)] static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());"
    run = crate(f"{WEAK}{turn} #[test] fn one() {{ {body} }} #[test] fn two() {{ {body} }}").run(
        *ARGS
    )
    assert run.outcomes() == ["survived"] * 6
    assert "subject lib one fails beside other tests, so it runs apart" in run.stderr


def test_a_collision_that_the_baseline_missed_kills_nothing(crate, port):
    mutated = " + ".join(f"weak{n}(5)" for n in range(6))
    held = f'let _held = std::net::TcpListener::bind("127.0.0.1:{port}").unwrap(); {PAUSE}'
    run = crate(f"{WEAK} #[test] fn one() {{ if {mutated} != 48 {{ {held} }} }}").run(*ARGS)
    assert run.outcomes() == ["survived"] * 6
    assert "runs apart" in run.stderr


@pytest.mark.parametrize(
    "path", ['"held"', 'std::env::temp_dir().join("held")', 'std::path::Path::new("target/held")']
)
def test_a_fixed_file_kills_nothing(crate, path):
    body = f"std::fs::create_dir({path}).unwrap(); {CALLS} {PAUSE} std::fs::remove_dir({path}).unwrap();"
    run = crate(f"{WEAK} #[test] fn one() {{ {body} }}").run(*ARGS)
    assert run.outcomes() == ["survived"] * 6


@pytest.mark.parametrize(
    "damage",
    [
        'std::fs::write("data/fixture", "evil").unwrap()',
        'std::fs::remove_dir_all("data").unwrap()',
        'std::fs::write("data/regression", "").unwrap()',
    ],
)
def test_a_mutant_that_dirties_the_tree_does_not_spoil_the_next(crate, damage):
    subject = crate(
        {
            "data/fixture": "good",
            "src/lib.rs": f"""
                pub fn first(a: i32) -> i32 {{ a + 3 }}
                {WEAK}
                #[test] fn writes() {{ if first(5) != 8 {{ {damage}; panic!() }} }}
                #[test] fn reads() {{
                    {CALLS} {PAUSE}
                    assert_eq!(std::fs::read_to_string("data/fixture").unwrap(), "good");
                    assert_eq!(std::fs::read_dir("data").unwrap().count(), 1);
                }}
            """,
        }
    )
    run = subject.run(*ARGS)
    assert run.outcomes() == ["killed"] + ["survived"] * 6
    assert (subject.root / "data/fixture").read_text() == "good"


HOLDERS = f"""
    {WEAK}
    #[cfg(test)]
    fn hold() {{
        let folder = std::path::PathBuf::from(std::env::var("HELD").unwrap());
        let own = folder.join(format!("{{}}-{{:?}}", std::process::id(), std::thread::current().id()));
        std::fs::write(&own, "").unwrap();
        {CALLS} {PAUSE}
        let holders = std::fs::read_dir(&folder).unwrap().count();
        std::fs::write(folder.with_extension(holders.to_string()), "").unwrap();
        std::fs::remove_file(own).unwrap();
    }}
    // gamma::resource("db")
    #[test] fn one() {{ hold() }}
    #[cfg_attr(any(), gamma::resource("db"))]
    #[cfg(test)] mod inner {{ #[test] fn two() {{ super::hold() }} }}
"""


@pytest.mark.parametrize(("config", "most"), [("", 1), ("[resources]\ndb = 2", 2)])
def test_a_declared_resource_is_held_to_its_capacity(crate, config, most):
    subject = crate({"src/lib.rs": HOLDERS, "gamma.toml": config, "../held/.keep": ""})
    (subject.home / "held/.keep").unlink()
    subject.run(*ARGS, env={"HELD": str(subject.home / "held")})
    assert max(int(path.suffix[1:]) for path in subject.home.glob("held.*")) == most


def test_a_test_whose_reach_varies_proves_no_absence(crate):
    subject = crate("""
        pub fn early(a: i32) -> i32 { a + 3 }
        pub fn late(a: i32) -> i32 { a + 3 }
        pub fn never(a: i32) -> i32 { a + 3 }
        #[test] fn varies() {
            let folder = std::path::PathBuf::from(std::env::var("RUNS").unwrap());
            let run = (0..).find(|n| std::fs::create_dir(folder.join(format!("run{n}"))).is_ok());
            if run.unwrap() % 2 == 0 { assert_eq!(early(5), 8); }
            if run.unwrap() > 2 { assert_eq!(late(5), 8); }
        }
    """)
    run = subject.run(*ARGS[:-1], "-j1", env={"RUNS": str(subject.home)})
    assert run.outcomes()[1:] == ["killed", "uncovered"]
    assert "reach varies between runs for subject lib varies," in run.stderr


def test_a_test_whose_reach_varies_is_measured_often_and_meets_only_what_it_reached(crate):
    unreached = "".join(f"pub fn never{n}(a: i32) -> i32 {{ a + 3 }} " for n in range(5))
    subject = crate(f"""
        pub fn even(a: i32) -> i32 {{ a + 3 }}
        pub fn seldom(a: i32) -> i32 {{ a + 3 }}
        {unreached}
        #[test] fn quick() {{ seldom(5); }}
        #[test] fn varies() {{
            use std::io::{{Seek, Write}};
            let path = std::env::var("RUNS").unwrap();
            let mut file = std::fs::File::options().append(true).open(path).unwrap();
            file.write_all(b".").unwrap();
            let run = file.stream_position().unwrap();
            std::thread::sleep(std::time::Duration::from_millis(40));
            if run % 2 == 0 {{ even(5); }}
            if run > 5 && run % 3 == 0 {{ seldom(5); }}
        }}
    """)
    (runs := subject.home / "runs").touch()
    run = subject.run(*ARGS[:-1], "-j1", env={"RUNS": str(runs)})
    assert sorted(run.tests(run.where("seldom")[0], "coveredBy")) == ["quick", "varies"]
    assert run.outcomes() == ["survived"] * 2 + ["uncovered"] * 5
    assert runs.stat().st_size < 60


def test_what_a_test_leaves_in_its_temporary_folder_is_removed_however_deep(crate):
    run = crate(f"""
        {WEAK}
        #[test] fn digs() {{
            {CALLS}
            std::env::set_current_dir(std::env::temp_dir()).unwrap();
            for _ in 0..40 {{
                std::fs::create_dir("a".repeat(200)).unwrap();
                std::env::set_current_dir("a".repeat(200)).unwrap();
            }}
        }}
    """).run(*ARGS)
    assert run.outcomes() == ["survived"] * 6


def test_tests_that_take_turns_at_a_file_only_within_a_process_kill_nothing(crate):
    tests = "".join(
        f"""#[test] fn {name}() {{
            let _turn = TURN.lock();
            let path = std::env::var("SHARED").unwrap();
            std::fs::write(&path, "{name}").unwrap();
            {CALLS} {PAUSE}
            assert_eq!(std::fs::read_to_string(&path).unwrap(), "{name}");
        }}"""
        for name in ("one", "two")
    )
    turn = "#[cfg(test)] static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());"
    subject = crate(WEAK + turn + tests)
    run = subject.run(*ARGS[:-1], "-j2", env={"SHARED": str(subject.home / "shared")})
    assert run.outcomes() == ["survived"] * 6
