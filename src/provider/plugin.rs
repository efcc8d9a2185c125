//! Providers that run as the plugins that `init` installed.
#![allow(unused_variables)]

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;

use super::{Launcher, Provider};
use crate::address::ProviderSource;
use crate::diagnostic::Diagnostic;
use crate::host::Flavor;
use crate::schema::Schemas;
use crate::source::Span;

pub struct Plugins {}

/// Where a workspace's plugins are, and how to run them.
#[derive(Clone, Debug)]
pub struct Installation {
    /// The root module's directory, absolute.
    pub root: PathBuf,
    /// `.terraform`, or `TF_DATA_DIR`. A relative path starts at `root`.
    pub data_dir: PathBuf,
    pub flavor: Flavor,
    /// The core version that providers are told.
    pub core_version: String,
    pub cache_dir: Option<PathBuf>,
    pub call_deadline: std::time::Duration,
    /// Added to the environment that plugins inherit.
    pub environment: Vec<(String, String)>,
}

#[derive(Clone, Debug)]
pub struct Locked {
    pub version: String,
    pub span: Span,
}

impl Installation {
    /// Takes the cache folder and the deadline from the environment.
    pub fn new(root: PathBuf, data_dir: PathBuf, flavor: Flavor) -> Result<Self, Diagnostic> {
        todo!()
    }
}

impl Plugins {
    pub fn new(installation: Installation) -> Arc<Self> {
        todo!()
    }

    /// What the lock file says now. Without a lock file, nothing.
    pub fn locked(&self) -> Result<BTreeMap<ProviderSource, Locked>, Diagnostic> {
        todo!()
    }
}

#[async_trait]
impl Launcher for Plugins {
    async fn schemas(&self, source: &ProviderSource) -> Result<Arc<dyn Schemas>, Diagnostic> {
        todo!()
    }

    async fn launch(&self, source: &ProviderSource) -> Result<Arc<dyn Provider>, Diagnostic> {
        todo!()
    }
}
