//! What the sessions of several roots share while they are planned together.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::Tool;
use super::tool::VERSION_FILES;

#[derive(Debug)]
pub struct Shared {
    /// One for each provider call that `-parallelism` allows at once, over all the roots.
    pub permits: Arc<Semaphore>,
    /// By the program, and the nearest directory with a file that a version manager goes by.
    banners: Mutex<HashMap<(PathBuf, Option<PathBuf>), Banner>>,
}

type Banner = Arc<OnceLock<Option<String>>>;

impl Shared {
    pub fn new(parallelism: NonZeroUsize) -> Self {
        let permits = Semaphore::new(parallelism.get().min(Semaphore::MAX_PERMITS)).into();
        Self { permits, banners: Mutex::default() }
    }

    /// Like [`Tool::banner`], but the tool runs once for all the directories in which it must be the same.
    pub(super) fn banner(&self, tool: &Tool, directory: &Path) -> Option<String> {
        let names = || VERSION_FILES.iter().chain(&["mise.toml", ".mise.toml"]);
        let pinned = directory.ancestors().find(|it| names().any(|name| it.join(name).exists()));
        let key = (tool.path().to_owned(), pinned.map(Path::to_owned));
        let banner = self.banners.lock().entry(key).or_default().clone();
        banner.get_or_init(|| tool.banner(directory)).clone()
    }
}
