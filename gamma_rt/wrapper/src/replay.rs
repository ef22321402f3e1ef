//! Compiles a test target again while a mutant is switched on in a proc macro, and runs it.
//!
//! Expanding the macros is quick, so that comes first, for the target and for each library of the
//! workspace that uses them. Only what expands differently is built, with all that depends on it.
//! `gamma_framework/rust/baseline/expansions.py` starts these replays and reads their output.

use crate::arguments;
use crate::recompile::{crate_name, rustc, status_code, status_of, Outputs, TAG};
use crate::record::Recorded;
use crate::slot::Slot;
use crate::units::{libraries, marked_sites};
use std::collections::hash_map::{DefaultHasher, HashMap};
use std::env::consts::EXE_SUFFIX;
use std::ffi::OsString;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::{env, fs, io};

const UNCHANGED: &str = "gamma: no expansion changed";
const BOOTSTRAP: &str = "RUSTC_BOOTSTRAP";
/// Holds the user's own value of `BOOTSTRAP`, if there is one, while rustdoc has another.
const OWN_BOOTSTRAP: &str = "GAMMA_OWN_BOOTSTRAP";
const UNSTABLE_OPTIONS: &str = "-Zunstable-options";

/// `args` are the folder for outputs, and then the launch.
pub fn run(job: &OsString, path: &Path, args: &[OsString]) -> io::Result<i32> {
    let ([folder, launch @ ..], Some("test" | "doctests")) = (args, job.to_str()) else {
        return compile_doctest(job, &[&[path.into()], args].concat());
    };
    fs::create_dir_all(folder)?;
    let slot = Slot::open()?;
    let mut replay = Replay {
        is_baseline: slot.measures_coverage()?,
        slot,
        outputs: Outputs(folder.into()),
        libraries: HashMap::new(),
    };
    let ended = match job == "test" {
        true => replay.test(path, launch),
        false => replay.doctests(path, launch),
    };
    match ended {
        Ok(status) | Err(Stop::Rejected(status)) => Ok(status),
        Err(Stop::Fault(error)) => Err(error),
    }
}

enum Stop {
    /// rustc failed, with this status.
    Rejected(i32),
    Fault(io::Error),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Stop {
        Stop::Fault(error)
    }
}

struct Replay {
    slot: Slot,
    outputs: Outputs,
    /// The baseline builds everything, since the limits of the mutants come from its cost.
    is_baseline: bool,
    /// By the record of each library so far: its key, and the file that stands in for it, if any.
    libraries: HashMap<PathBuf, (String, Option<PathBuf>)>,
}

impl Replay {
    /// `launch` runs `executable`. It is empty for a target that only has to compile.
    fn test(&mut self, executable: &Path, launch: &[OsString]) -> Result<i32, Stop> {
        let mut recorded = Recorded::read(&executable.with_extension("compile"))?;
        let inputs = self.replace_libraries(&mut recorded.launch)?;
        let key = key_of(&inputs, &self.expand(&recorded)?);
        if self.has_nothing_to_run(executable, &key)? {
            return Ok(0);
        }
        let mut program = beside(executable, &key, EXE_SUFFIX);
        if self.is_baseline || !self.outputs.reuse(&program) {
            let partial = beside(executable, &format!("new{}", process::id()), EXE_SUFFIX);
            let digest = self.compile(&recorded, &["--emit=link"], &partial)?;
            program = beside(executable, &key_of(&inputs, &digest), EXE_SUFFIX);
            self.outputs.keep(&partial, &program)?;
        }
        let is_executable = |word: &OsString| Path::new(word) == executable;
        let mut words = launch.iter().map(|word| match is_executable(word) {
            true => program.as_os_str(),
            false => word,
        });
        match words.next() {
            Some(first) => Ok(status_of(Command::new(first).args(words))?),
            None => Ok(0),
        }
    }

    /// `launch` runs rustdoc on one library's doctests. `stem` names them in the notes of past runs.
    fn doctests(&mut self, stem: &Path, launch: &[OsString]) -> Result<i32, Stop> {
        let mut launch = arguments::expanded(launch);
        let inputs = self.replace_libraries(&mut launch)?;
        let (status, digest) = self.slot.digest_of(|| compile_doctests(&launch))?;
        if self.is_baseline && status != 0 {
            return Ok(status);
        }
        if self.has_nothing_to_run(stem, &key_of(&inputs, &format!("{digest}-{status}")))? {
            return Ok(0);
        }
        Ok(status_of(&mut arguments::command(&launch))?)
    }

    /// Points a command at the libraries as they expand now. Gives all their keys.
    fn replace_libraries(&mut self, launch: &mut Vec<OsString>) -> Result<String, Stop> {
        let mut keys = String::new();
        let named: Vec<_> = libraries(launch)
            .map(|(name, path)| (name.to_owned(), path))
            .collect();
        for (name, path) in named
            .iter()
            .filter(|(_, path)| !marked_sites(path).is_empty())
        {
            let (key, rebuilt) = self.library(&path.with_extension("compile"))?;
            keys += &key;
            let option = |path: &Path| OsString::from(format!("{name}={}", path.display()));
            for word in launch.iter_mut().filter(|word| **word == option(path)) {
                *word = option(rebuilt.as_ref().unwrap_or(path));
            }
        }
        let mut search = OsString::from("dependency=");
        search.push(&self.outputs.0);
        launch.extend(["-L".into(), search]);
        Ok(keys)
    }

    fn library(&mut self, record: &Path) -> Result<(String, Option<PathBuf>), Stop> {
        if let Some(known) = self.libraries.get(record) {
            return Ok(known.clone());
        }
        let mut recorded = Recorded::read(record)?;
        let inputs = self.replace_libraries(&mut recorded.launch)?;
        let inputs = key_of(&inputs, &record.to_string_lossy());
        let mut key = key_of(&inputs, &self.expand(&recorded)?);
        let name = crate_name(&recorded.launch);
        // rustc finds an indirect dependency by the start of its file's name.
        let extra = format!("-{TAG}-{key}");
        let file = |end: &str| self.outputs.0.join(format!("lib{name}{extra}{end}.rlib"));
        let mut rebuilt = Some(file(""));
        if self.is_original(record, &key)? && !self.is_baseline {
            rebuilt = None;
        } else if self.is_baseline || !self.outputs.reuse(&file("")) {
            let partial = self.outputs.0.join(format!("new{}.rlib", process::id()));
            let options = ["--emit=link", &format!("-Cextra-filename={extra}")];
            // A macro need not expand in the same way twice.
            let built = key_of(&inputs, &self.compile(&recorded, &options, &partial)?);
            let kept = if built == key { file("") } else { file(&built) };
            self.outputs.keep(&partial, &kept)?;
            (key, rebuilt) = (built, Some(kept));
        }
        self.libraries
            .insert(record.into(), (key.clone(), rebuilt.clone()));
        Ok((key, rebuilt))
    }

    fn expand(&self, recorded: &Recorded) -> Result<String, Stop> {
        let listing = env::temp_dir().join(format!("{TAG}-{}.d", process::id()));
        // With only this output, rustc stops once it has expanded the macros.
        let digest = self.compile(recorded, &["--emit=dep-info"], &listing);
        let _ = fs::remove_file(listing);
        digest
    }

    /// Gives the digest of the expansions.
    fn compile(&self, recorded: &Recorded, options: &[&str], to: &Path) -> Result<String, Stop> {
        match self.slot.digest_of(|| rustc(recorded, options, to))? {
            (0, digest) => Ok(digest),
            (status, _) => Err(Stop::Rejected(status)),
        }
    }

    /// The baseline notes its keys, and the mutants look them up.
    fn is_original(&self, stem: &Path, key: &str) -> io::Result<bool> {
        let name = key_of(&stem.to_string_lossy(), key);
        let note = self.outputs.0.join(format!("{name}.original"));
        if self.is_baseline {
            fs::write(&note, "")?;
        }
        Ok(note.exists())
    }

    fn has_nothing_to_run(&self, stem: &Path, key: &str) -> io::Result<bool> {
        let is_original = self.is_original(stem, key)?;
        if self.is_baseline {
            // Only what the compiler reaches is wanted, and not what the tests reach later.
            self.slot.stop_coverage()?;
            return Ok(self.slot.steps()? == 0);
        }
        let unchanged = is_original && self.slot.has_mutant()?;
        if unchanged {
            println!("{UNCHANGED}");
        }
        Ok(unchanged)
    }
}

/// Has rustdoc compile the doctests and run none, which takes its unstable options.
fn compile_doctests(launch: &[OsString]) -> io::Result<i32> {
    let mut command = arguments::command(launch);
    command.args([UNSTABLE_OPTIONS, "--no-run", "--test-builder-wrapper"]);
    command.arg(env::current_exe()?).env(BOOTSTRAP, "1");
    command.envs(env::var_os(BOOTSTRAP).map(|own| (OWN_BOOTSTRAP, own)));
    let output = command.stderr(Stdio::null()).output()?;
    // With those options rustdoc also checks the codes in `compile_fail,E0308`. Stable's does not.
    let text = String::from_utf8_lossy(&output.stdout);
    let failures = text.matches(" stdout ----").count();
    let wrong_codes = text.matches("expected error codes were not found").count();
    match failures > 0 && failures == wrong_codes {
        true => Ok(0),
        false => Ok(status_code(output.status)),
    }
}

/// Stands between that rustdoc and rustc, so that a doctest meets the rules of the user's toolchain.
fn compile_doctest(rustc: &OsString, args: &[OsString]) -> io::Result<i32> {
    let mut words = arguments::expanded(args);
    words.insert(0, rustc.clone());
    // rustdoc would run merged doctests in spite of `--no-run`. Now it compiles them one by one.
    let is_merged = |word: &OsString| word.to_string_lossy().contains("doctest_bundle_");
    if words.iter().any(is_merged) {
        return Ok(1);
    }
    if let Some(ours) = words.iter().rposition(|word| word == UNSTABLE_OPTIONS) {
        words.remove(ours);
    }
    let mut command = arguments::command(&words);
    command.env_remove(BOOTSTRAP).env_remove(OWN_BOOTSTRAP);
    command.envs(env::var_os(OWN_BOOTSTRAP).map(|own| (BOOTSTRAP, own)));
    status_of(&mut command)
}

fn key_of(inputs: &str, digest: &str) -> String {
    let mut hasher = DefaultHasher::new();
    (inputs, digest).hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// In the same folder, so that a test which looks around its own executable finds the same.
fn beside(output: &Path, key: &str, suffix: &str) -> PathBuf {
    let name = output.file_stem().unwrap_or_default().to_string_lossy();
    output.with_file_name(format!("{TAG}-{name}-{key}{suffix}"))
}
