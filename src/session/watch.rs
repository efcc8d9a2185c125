//! Tells when a file that a plan rests on has changed. Events only prompt a look: the contents decide.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::base::host::{Disk, Snapshot};
use crate::base::task::blocking;

/// A save is several events: a temporary file, a rename, perhaps a formatter's second write.
const DEBOUNCE: Duration = Duration::from_millis(25);
/// A log that is written without pause must not put the look off for ever.
const MAX_DEBOUNCE: Duration = Duration::from_millis(500);

/// A data source may rewrite a file that an expression reads, and then planning again would never end.
const MAX_UNSETTLED_PLANS: usize = 3;

/// The views of the disk that one load and its plans read through.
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
    pub fn new(root: &Path) -> Self {
        let for_loading = || Arc::new(Disk::minding(root, is_source));
        let functions = Arc::new(Disk::new(root));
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
        // Loading reads them too, when a module's source has a variable in it.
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
}

#[derive(Default)]
struct State {
    disks: Option<Arc<Disks>>,
    plans_running: usize,
    /// A plan has ended since the last look.
    plan_ended: bool,
    /// Plans in a row under which a file that they read has changed.
    unsettled_plans: usize,
}

impl Watch {
    pub async fn changed(&self) {
        {
            let mut task = self.task.lock();
            if task.is_empty() {
                task.spawn(watch(self.shared.clone()));
            }
        }
        self.shared.changed.notified().await;
    }

    /// `None` between a reload and the load after it.
    pub fn follow(&self, disks: Option<&Arc<Disks>>) {
        self.shared.state.lock().disks = disks.cloned();
    }

    /// More has been read, so there may be more to watch.
    pub fn check_again(&self) {
        self.shared.wake.notify_one();
    }

    /// To be held while a plan runs.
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
        // Looking at a file is an access event, and must not prompt another look.
        if !event.is_ok_and(|event| event.kind.is_access()) {
            events.wake.notify_one();
        }
    });
    // Where the system has no watches left, reloading by hand still works.
    let Ok(mut watcher) = watcher else { return };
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
    fn check(&self, watcher: &mut RecommendedWatcher) {
        let Some(disks) = self.state.lock().disks.clone() else { return };
        update_watches(watcher, disks.all().into_iter().flat_map(Disk::directories).collect());
        let changed =
            [&disks.setup, &disks.configuration, &disks.variables].map(|it| take_changes(it));
        let changed = changed.contains(&true) | self.function_inputs_changed(&disks.functions);
        let is_current = self.state.lock().disks.as_ref().is_some_and(|it| Arc::ptr_eq(it, &disks));
        if changed && is_current {
            self.changed.notify_one();
        }
    }

    /// Not while a plan runs, since a data source may be writing them.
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

/// Each change is reported once.
fn take_changes(disk: &Disk) -> bool {
    let changes = disk.changes();
    disk.accept(&changes);
    !changes.is_empty()
}

/// A directory that can't be watched is left out, and tried again on the next look.
fn update_watches(watcher: &mut RecommendedWatcher, mut wanted: BTreeSet<PathBuf>) {
    for watched in watcher.watched_paths().unwrap_or_default() {
        if !wanted.remove(&watched.path) {
            let _ = watcher.unwatch(&watched.path);
        }
    }
    for directory in wanted {
        let _ = watcher.watch(&directory, RecursiveMode::NonRecursive);
    }
}
