//! How a test tells the test provider what to do. The provider reads it again for every call.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

/// Names the folder that holds the two files below.
pub const FOLDER_VARIABLE: &str = "TEST_PROVIDER_FOLDER";
pub const STEERING_FILE: &str = "steering.json";
/// A line for each start and call: the process id, the call's name in protocol 6, and the object's id if it has one.
pub const LOG_FILE: &str = "calls.log";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Steering {
    /// Otherwise 6.
    pub protocol_5: bool,
    /// It makes its socket in TMPDIR, as plugins from before PLUGIN_UNIX_SOCKET_DIR do.
    pub ignores_socket_folder: bool,
    pub tls: Option<Tls>,
    /// `region` is required, as an SDK provider says of an argument whose variable is not in the environment.
    pub requires_region: bool,
    /// Attributes that an upgrade sets on every object.
    pub upgraded: Json,
    /// By id, or `*` for the rest: attributes that a read sets, or null for an object that is gone.
    /// Imports, lists and `test_lookup` find just the ids named here.
    pub remote: BTreeMap<String, Json>,
    /// By `Start`, a call's name, or a call's name and an id with a space between.
    pub faults: BTreeMap<String, Fault>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Fault {
    /// Prints a panic and exits.
    Crash,
    /// Prints a line and never responds.
    Hang,
    /// Prints a megabyte of noise on both outputs, then carries on.
    Garbage,
    /// Responds with an error diagnostic.
    Refuse,
    /// Responds with a number where its schema has a string.
    WrongType,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tls {
    /// It serves TLS unasked, to any client.
    ServerOnly,
    /// It exits unless it is given a client certificate, and accepts no other.
    Mutual,
    /// It serves TLS with another certificate than the one in its handshake.
    WrongCertificate,
}
