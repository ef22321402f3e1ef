"""An edit that breaks the schema is found without copying its function for every other edit."""

from crates import manifest

PADDING = "\n".join(f"if total > {n} {{ total += {n} * step; }}" for n in range(60))
AWKWARD = f"""
    fn take(text: String) -> u32 {{ text.len() as u32 }}
    pub fn long(step: u32, text: String) -> u32 {{
        let mut total = 0;
        {PADDING}
        for round in 0..3 {{
            if round == 5 {{ continue; }}
            if round == step {{ total += take(text); break; }}
        }}
        let end;
        loop {{ if total % 2 == 0 {{ end = total; break; }} total += 1; }}
        let mut name = String::new();
        total += take(name);
        name = String::from("ab");
        let steps = (0..step).take(2);
        total + end + take(name) + steps.count() as u32
    }}
    #[test] fn t() {{ assert_eq!(long(1, "abc".into()), 11); }}
"""


def schema(subject):
    (path,) = subject.home.glob("cache/**/tree/**/checkout/src/lib.rs")
    return path.read_text()


def test_awkward_edits_cost_their_function_no_copies_and_no_rebuilds(crate):
    subject = crate(AWKWARD)
    run = subject.run()
    assert run.rebuilt == 0
    unviable = sorted(m["mutatorName"] for m in run.mutants if m["outcome"] == "unviable")
    assert unviable == ["loop.break_to_continue"] * 2 + ["loop.delete_break"] * 2 + [
        "stmt.delete_assign"
    ]
    assert len(run.mutants) > 500
    # The original, its control, and the one edit that gives `steps` another type.
    assert schema(subject).count("let mut total") <= 3
    few = subject.run(
        "--mutators", "loop,iter,stmt.delete_assign", "--re", "break|continue|take|name"
    )
    subject.audit_all(few)


def test_the_errors_of_every_package_are_learnt_before_any_is_built(crate):
    code = """
        pub fn add(a: &str) -> String { String::new() + a }
        pub fn first(text: String) -> usize { loop { drop(text); break; } 1 }
        #[test] fn t() { assert_eq!((add("a"), first(String::new())), ("a".into(), 1)); }"""
    code += "".join(f"\npub fn n{n}() -> u8 {{ {n + 5} }}" for n in range(15))
    files = {"Cargo.toml": '[workspace]\nmembers = ["p0", "p1", "p2", "p3"]'}
    for n in range(4):
        uses = f'[dependencies]\np{n - 1} = {{ path = "../p{n - 1}" }}' if n else ""
        files |= {f"p{n}/Cargo.toml": manifest(f"p{n}", extra=uses), f"p{n}/src/lib.rs": code}
    run = crate(files).run("--mutators", "loop,literal", "--no-doctests")
    assert run.outcomes(mutator="loop") == ["unviable"] * 8
    assert (run.stderr.count("Building"), run.statistics["rounds"]) == (1, 4)


def test_an_edit_that_needs_the_original_to_compile_is_reproduced_beside_it(crate):
    subject = crate("""
        pub fn parse(s: &str, out: &mut Vec<u32>) { if let Ok(n) = s.parse() { out.push(n); } }
        pub fn count() -> usize { let mut all = Vec::new(); all.push(true); all.len() }
        pub fn head(bytes: &[u8], count: u64) -> &[u8] {
            let length = count.try_into().unwrap();
            &bytes[..length]
        }
        macro_rules! check { ($holds:expr) => { if $holds { return 1 } }; }
        pub fn checked() -> u8 { let v = Vec::new(); check!(empty(&v)); 0 }
        fn empty(_: &Vec<u8>) -> bool { true }
        macro_rules! next { ($a:expr) => { $a + 1 }; }
        pub fn half(x: u32) -> u32 { x / next!(1) }
        #[test] fn t() {
            let mut v = vec![];
            parse("1", &mut v);
            count();
            assert_eq!((v, head(b"ab", 1), checked(), half(4)), (vec![1], &b"a"[..], 1, 2));
        }""")
    run = subject.run("--mutators", "stmt,range,cond.always_false,arith.add_to_sub")
    assert run.outcomes() == ["killed", "survived", "killed", "killed", "killed"]
    assert subject.audit_all(run).count("only as `gamma reproduce` spells it") == 5
    patch = subject.gamma("reproduce", run.mutants[0]["id"], "--diff").stdout
    assert "if false { out.push(n); } else {" in patch
    assert subject.command("git", "apply", stdin=patch).returncode == 0
    assert "test result: FAILED" in subject.command("cargo", "test", "--offline").stdout
