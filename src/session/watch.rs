//! Detects changes to the files that a plan has read. A file system event only triggers a check; the files' contents
//! decide whether anything changed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use notify::{ErrorKind, RecursiveMode, Watcher};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::base::host::{DigestCache, Disk, Snapshot};
use crate::base::task::blocking;

/// How long events must pause before a check. One save is several events: a temporary file, a rename, perhaps a
/// formatter's write.
const DEBOUNCE: Duration = Duration::from_millis(25);
/// The longest that events can delay a check, so that a busy log file can't postpone it for ever.
const MAX_DEBOUNCE: Duration = Duration::from_millis(500);

/// How many plans in a row may be triggered by a file that changed during the previous plan. A data source may rewrite
/// a file that an expression reads, which would otherwise loop for ever.
const MAX_UNSETTLED_PLANS: usize = 3;

/// The readers that one load and its plans use. Each remembers the files that it read, for watching and recording.
pub struct Disks {
    /// State, and what `init` left. It can hold credentials, so it is never recorded.
    pub setup: Arc<Disk>,
    pub configuration: Arc<Disk>,
    /// Variable files. They can hold ephemeral values, so only the other values are recorded.
    pub variables: Arc<Disk>,
    /// What expressions read during plans.
    pub functions: Arc<Disk>,
}

impl Disks {
    pub fn new(root: &Path, digests: &Arc<DigestCache>) -> Self {
        let for_loading = || Arc::new(Disk::with_name_filter(root, is_source));
        let functions = Arc::new(Disk::new(root).with_digest_cache(digests.clone()));
        Self {
            setup: for_loading(),
            configuration: for_loading(),
            variables: for_loading(),
            functions,
        }
    }

    /// The files for a recording.
    pub fn snapshot(&self) -> std::io::Result<Snapshot> {
        let (mut files, mut variable_files) = (Snapshot::default(), Snapshot::default());
        self.configuration.copy_into(&mut files)?;
        // Variable files must not be recorded, but the configuration's reader has them too when a module's source uses
        // a variable.
        self.variables.copy_into(&mut variable_files)?;
        for path in variable_files.paths() {
            files.remove_file(path);
        }
        self.functions.copy_into(&mut files)?;
        Ok(files)
    }

    fn all(&self) -> [&Disk; 4] {
        [&self.setup, &self.configuration, &self.variables, &self.functions]
    }
}

fn is_source(name: &str) -> bool {
    let name = name.strip_suffix(".json").unwrap_or(name);
    name.ends_with(".tfvars")
        || !name.starts_with('.') && (name.ends_with(".tf") || name.ends_with(".tofu"))
}

/// What the watcher has to tell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WatchEvent {
    FilesChanged,
    /// Some changes will go unnoticed, for this reason.
    Failed(String),
    /// Every file is watched again after a failure.
    Recovered,
}

#[derive(Default)]
pub struct Watch {
    shared: Arc<Shared>,
    /// Started by the first wait, so that a command that plans once watches nothing.
    task: Mutex<JoinSet<()>>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    wake: Notify,
    changed: Notify,
    failure_changed: Notify,
}

#[derive(Default)]
struct State {
    disks: Option<Arc<Disks>>,
    plans_running: usize,
    /// Whether a plan has ended since the last check.
    plan_ended: bool,
    /// How many plans in a row have had a file that they read change while they ran.
    unsettled_plans: usize,
    /// Why not every directory is watched.
    failure: Option<String>,
}

impl Watch {
    /// Resolves when a file that was read has changed, or when watching fails or recovers. It is safe to drop and call
    /// again: an event in between is not lost.
    pub async fn changed(&self) -> WatchEvent {
        {
            let mut task = self.task.lock();
            if task.is_empty() {
                task.spawn(watch(self.shared.clone()));
            }
        }
        self.shared.next_event().await
    }

    /// Sets whose files to watch. Pass `None` between a reload and the next load.
    pub fn follow(&self, disks: Option<&Arc<Disks>>) {
        self.shared.state.lock().disks = disks.cloned();
    }

    /// Call this after more files have been read, so that their directories are watched too.
    pub fn check_again(&self) {
        self.shared.wake.notify_one();
    }

    /// A guard to hold while a plan runs. Files that expressions read are not checked until it is dropped.
    pub fn planning(&self) -> Planning<'_> {
        self.shared.state.lock().plans_running += 1;
        Planning(self)
    }

    pub fn stop(&self) {
        self.task.lock().abort_all();
    }
}

pub struct Planning<'a>(&'a Watch);

impl Drop for Planning<'_> {
    fn drop(&mut self) {
        let mut state = self.0.shared.state.lock();
        state.plans_running -= 1;
        state.plan_ended = true;
        self.0.check_again();
    }
}

async fn watch(shared: Arc<Shared>) {
    let events = shared.clone();
    let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        // A check reads files, so access events are ignored; otherwise each check would trigger another.
        if !event.is_ok_and(|event| event.kind.is_access()) {
            events.wake.notify_one();
        }
    });
    let mut watcher = match watcher {
        Ok(watcher) => watcher,
        Err(error) => return shared.set_failure(Some(error.to_string())),
    };
    loop {
        let checking = shared.clone();
        watcher = blocking(move || {
            checking.check(&mut watcher);
            watcher
        })
        .await;
        shared.wake.notified().await;
        let settled = async { while timeout(DEBOUNCE, shared.wake.notified()).await.is_ok() {} };
        let _ = timeout(MAX_DEBOUNCE, settled).await;
    }
}

impl Shared {
    async fn next_event(&self) -> WatchEvent {
        tokio::select! {
            () = self.changed.notified() => WatchEvent::FilesChanged,
            () = self.failure_changed.notified() => {
                self.state.lock().failure.clone().map_or(WatchEvent::Recovered, WatchEvent::Failed)
            }
        }
    }

    fn set_failure(&self, failure: Option<String>) {
        let mut state = self.state.lock();
        if state.failure != failure {
            state.failure = failure;
            self.failure_changed.notify_one();
        }
    }

    fn check(&self, watcher: &mut impl Watcher) {
        let Some(disks) = self.state.lock().disks.clone() else { return };
        let directories = disks.all().into_iter().flat_map(Disk::directories).collect();
        self.set_failure(update_watches(watcher, directories).err().map(|it| it.to_string()));
        let changed =
            [&disks.setup, &disks.configuration, &disks.variables].map(|it| take_changes(it));
        let changed = changed.contains(&true) | self.function_inputs_changed(&disks.functions);
        let is_current = self.state.lock().disks.as_ref().is_some_and(|it| Arc::ptr_eq(it, &disks));
        if changed && is_current {
            self.changed.notify_one();
        }
    }

    /// Whether a file that an expression read has changed. Always false while a plan runs, since a data source may be
    /// writing it.
    fn function_inputs_changed(&self, disk: &Disk) -> bool {
        let mut state = self.state.lock();
        if state.plans_running > 0 {
            return false;
        }
        let after_plan = std::mem::take(&mut state.plan_ended);
        drop(state);
        let changed = take_changes(disk);
        let mut state = self.state.lock();
        if changed && after_plan {
            state.unsettled_plans += 1;
        } else if changed || after_plan {
            state.unsettled_plans = 0;
        }
        changed && state.unsettled_plans <= MAX_UNSETTLED_PLANS
    }
}

/// Whether any file has changed since the last call.
fn take_changes(disk: &Disk) -> bool {
    let changes = disk.changes();
    disk.accept(&changes);
    !changes.is_empty()
}

/// Watches exactly these directories, and gives the first error. One that can't be watched is tried again at the next
/// check.
fn update_watches(watcher: &mut impl Watcher, mut wanted: BTreeSet<PathBuf>) -> notify::Result<()> {
    for watched in watcher.watched_paths().unwrap_or_default() {
        if !wanted.remove(&watched.path) {
            let _ = watcher.unwatch(&watched.path);
        }
    }
    let mut result = Ok(());
    for directory in wanted {
        match watcher.watch(&directory, RecursiveMode::NonRecursive) {
            // It has just been removed, which the check is about to find.
            Err(error) if matches!(error.kind, ErrorKind::PathNotFound) => {}
            watched => result = result.and(watched),
        }
    }
    result
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;
    use crate::base::host::Files;

    /// A system that has this many watches left.
    struct Limited(usize);

    impl Watcher for Limited {
        fn new<F: notify::EventHandler>(_: F, _: notify::Config) -> notify::Result<Self> {
            Ok(Self(0))
        }

        fn watch(&mut self, _: &Path, _: RecursiveMode) -> notify::Result<()> {
            self.0 = self.0.checked_sub(1).ok_or(notify::Error::new(ErrorKind::MaxFilesWatch))?;
            Ok(())
        }

        fn unwatch(&mut self, _: &Path) -> notify::Result<()> {
            Ok(())
        }

        fn kind() -> notify::WatcherKind {
            notify::WatcherKind::NullWatcher
        }
    }

    #[test]
    fn a_failure_to_watch_is_told_once_and_so_is_its_end() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("module")).unwrap();
        let (watch, disks) = (Watch::default(), Disks::new(folder.path(), &Arc::default()));
        disks.configuration.list(".".as_ref()).unwrap();
        disks.configuration.list("module".as_ref()).unwrap();
        watch.follow(Some(&disks.into()));
        let event_with = |watches: usize| {
            watch.shared.check(&mut Limited(watches));
            watch.shared.next_event().now_or_never()
        };
        assert_eq!(event_with(2), None);
        assert!(matches!(event_with(1), Some(WatchEvent::Failed(why)) if why.contains("limit")));
        assert_eq!(event_with(1), None);
        assert_eq!(event_with(2), Some(WatchEvent::Recovered));
    }
}
