//! The fields of a trial's slot that a replay needs. `gamma_rt/runtime/src/lib.rs` has the layout.

use std::env;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

pub const HEADER_SIZE: usize = 144;

const SITE_COUNT: u64 = 8;
const SITE: u64 = 16;
const ARM: u64 = 20;
const COMPARING: u64 = 48;
const UNWATCHED: u64 = 52;
const EXPANSIONS: u64 = 56;
const STEPS: u64 = 64;

pub struct Slot(File);

impl Slot {
    pub fn open() -> io::Result<Slot> {
        let path = env::var_os("GAMMA_SLOT").ok_or(io::ErrorKind::NotFound)?;
        File::options().read(true).write(true).open(path).map(Slot)
    }

    pub fn measures_coverage(&self) -> io::Result<bool> {
        Ok(self.read(SITE_COUNT)? != [0; 4])
    }

    pub fn stop_coverage(&self) -> io::Result<()> {
        self.write(SITE_COUNT, &[0; 4])
    }

    pub fn has_mutant(&self) -> io::Result<bool> {
        Ok(self.read(SITE)? != [0xff; 4])
    }

    pub fn steps(&self) -> io::Result<u64> {
        self.read(STEPS).map(u64::from_ne_bytes)
    }

    /// The result of `compile`, and a name for all that the proc macros expanded to meanwhile.
    pub fn digest_of(
        &self,
        compile: impl FnOnce() -> io::Result<i32>,
    ) -> io::Result<(i32, String)> {
        self.write(UNWATCHED, &[0; 12])?;
        self.write(COMPARING, &1u32.to_ne_bytes())?;
        let status = compile()?;
        self.write(COMPARING, &[0; 4])?;
        let digest = if self.read(UNWATCHED)? == [0; 4] {
            format!("{:x}", u64::from_ne_bytes(self.read(EXPANSIONS)?))
        } else {
            let [site, arm] = [self.read(SITE)?, self.read(ARM)?].map(u32::from_ne_bytes);
            format!("{site}-{arm}")
        };
        Ok((status, digest))
    }

    fn read<const N: usize>(&self, at: u64) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        (&self.0).seek(SeekFrom::Start(at))?;
        (&self.0).read_exact(&mut bytes).map(|()| bytes)
    }

    fn write(&self, at: u64, bytes: &[u8]) -> io::Result<()> {
        (&self.0).seek(SeekFrom::Start(at))?;
        (&self.0).write_all(bytes)
    }
}
