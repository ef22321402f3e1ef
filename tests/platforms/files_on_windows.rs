//! Makes the change that each argument names, as `VERB=PATH` or `VERB=PATH=PATH`, and prints
//! `ok` or the kind of error.

use std::process::Command;
use std::{env, fs, io};

fn change(words: &[&str]) -> io::Result<()> {
    match *words {
        ["write", path] => fs::write(path, "written"),
        ["read", path] => fs::read(path).map(drop),
        ["mkdir", path] => fs::create_dir(path),
        ["remove", path] => fs::remove_file(path),
        ["remove-all", path] => fs::remove_dir_all(path),
        ["rename", from, to] => fs::rename(from, to),
        ["copy", from, to] => fs::copy(from, to).map(drop),
        ["link", from, to] => fs::hard_link(from, to),
        ["lock", path] => {
            let mut permissions = fs::metadata(path)?.permissions();
            permissions.set_readonly(true);
            fs::set_permissions(path, permissions)
        }
        ["child", ref rest @ ..] => {
            let mut child = Command::new(env::current_exe()?);
            child.env_clear().arg(rest.join("=")).status().map(drop)
        }
        ["status", program] => {
            let status = Command::new(program).env_clear().status()?;
            Ok(println!("{}", status.code().unwrap_or(-1)))
        }
        _ => panic!("unknown step"),
    }
}

fn main() {
    for step in env::args().skip(1) {
        match change(&step.split('=').collect::<Vec<_>>()) {
            Ok(()) => println!("ok"),
            Err(error) => println!("{:?}", error.kind()),
        }
    }
}
