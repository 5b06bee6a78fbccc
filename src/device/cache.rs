//! A folder of compiled programs. Whatever goes wrong with it only makes a run slower.
//!
//! An entry is named by the digest of what it depends on, starts with the digest of that name and
//! its contents, and appears by a rename. So no reader needs a lock.

use crate::config::Settings;
use etcetera::BaseStrategy;
use sha2::{Digest, Sha256};
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

/// Marks our files, so that no other is ever removed from a folder that the user chose.
const PREFIX: &str = "oclrt1-";
const DIGEST_BYTES: usize = 32;
/// After this, a rank stops waiting for its node's compiler and runs its own.
const LONGEST_WAIT: Duration = Duration::from_secs(300);
const POLL: Duration = Duration::from_millis(5);
/// An entry's time tells its last use to within this, which spares a shared file system.
const USE_RESOLUTION: Duration = Duration::from_secs(3600);

pub(super) struct Cache {
    folder: PathBuf,
    limit: u64,
}

/// One entry, which need not exist.
pub(super) struct Slot<'a> {
    cache: &'a Cache,
    name: String,
}

/// Keeps the node's other ranks from compiling the same.
pub(super) struct Claim {
    path: PathBuf,
    _lock: File,
}

fn digest<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> [u8; DIGEST_BYTES] {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update(part.as_ref().len().to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize().into()
}

impl Cache {
    /// `None` if it is switched off, or has no place.
    pub fn new(settings: &Settings) -> Option<Self> {
        let limit = (settings.kernel_cache_size * f64::from(1 << 20)) as u64;
        let folder = match settings.kernel_cache_dir.as_str() {
            "" => etcetera::choose_base_strategy()
                .ok()?
                .cache_dir()
                .join("openclruntime"),
            given => std::path::absolute(given).ok()?,
        };
        (limit > 0).then_some(Self { folder, limit })
    }

    pub fn slot(&self, key: &[&str]) -> Slot<'_> {
        Slot {
            cache: self,
            name: format!("{PREFIX}{}", hex::encode(digest(key))),
        }
    }

    /// Removes the files that were used longest ago, until the others are within the limit.
    fn trim(&self) -> io::Result<()> {
        let ours = fs::read_dir(&self.folder)?.filter_map(|entry| {
            let entry = entry
                .ok()
                .filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX))?;
            let facts = entry.metadata().ok()?;
            Some((facts.modified().ok()?, facts.len(), entry.path()))
        });
        let mut ours: Vec<_> = ours.collect();
        ours.sort_unstable();
        let mut total = 0;
        for (_, size, path) in ours.iter().rev() {
            total += size;
            if total > self.limit {
                // Another rank may have been quicker.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

impl Slot<'_> {
    fn checksum(&self, contents: &[u8]) -> [u8; DIGEST_BYTES] {
        digest([self.name.as_bytes(), contents])
    }

    pub fn read(&self) -> Option<Vec<u8>> {
        let path = self.cache.folder.join(&self.name);
        let facts = fs::metadata(&path)
            .ok()
            .filter(|facts| facts.is_file() && facts.len() <= self.cache.limit)?;
        let bytes = fs::read(&path).ok()?;
        let (checksum, contents) = bytes.split_first_chunk()?;
        if facts
            .modified()
            .is_ok_and(|time| time + USE_RESOLUTION < SystemTime::now())
        {
            let _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
        }
        (*checksum == self.checksum(contents)).then(|| contents.to_vec())
    }

    /// Gives the claim, or waits until its holder is done. A rank that has waited holds nothing,
    /// so that ranks compile side by side if the holder left no entry.
    ///
    /// The lock is named after the node, since a shared file system may not lock across nodes, or
    /// be slow to. It goes with its process.
    pub fn claim_or_wait(&self) -> Option<Claim> {
        let folder = &self.cache.folder;
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(folder)
            .ok()?;
        let node = hex::encode(gethostname::gethostname().as_encoded_bytes());
        let path = folder.join(format!("{}.{node}", self.name));
        let lock = File::options().create(true).append(true).open(&path).ok()?;
        let is_held = || matches!(lock.try_lock(), Err(TryLockError::WouldBlock));
        if !is_held() {
            return Some(Claim { path, _lock: lock });
        }
        let start = Instant::now();
        while is_held() && start.elapsed() < LONGEST_WAIT {
            std::thread::sleep(POLL);
        }
        None
    }

    pub fn write(&self, contents: &[u8]) -> io::Result<()> {
        let Cache { folder, limit } = self.cache;
        if (DIGEST_BYTES + contents.len()) as u64 > *limit {
            return Ok(());
        }
        let mut file = tempfile::Builder::new()
            .prefix(PREFIX)
            .tempfile_in(folder)?;
        file.write_all(&self.checksum(contents))?;
        file.write_all(contents)?;
        file.persist(folder.join(&self.name))?;
        self.cache.trim()
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
