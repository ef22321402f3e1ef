//! Writes to each file that it is given. Gamma runs it to prove that such a write is refused. It is
//! linked as a test would be, so it fails the proof where tests cannot load the library.

fn main() {
    for path in std::env::args_os().skip(1) {
        let _ = std::fs::write(path, "\n");
    }
}
