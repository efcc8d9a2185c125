use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// How a run was started, as far as that can explain its plan.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Invocation {
    /// The words of every `TF_CLI_ARGS*` variable, by its name. They can hold secrets.
    pub environment_arguments: BTreeMap<String, Vec<String>>,
    /// Where the `-refresh=false` in force came from: [`Self::COMMAND_LINE`], or a variable's name.
    pub refresh_skipped_by: Option<String>,
    /// The file and line of each `-refresh=false` in the repository's scripts. Only a recording stores them.
    #[serde(default)]
    pub scripts_skipping_refresh: Vec<(String, usize)>,
}

impl Invocation {
    pub const COMMAND_LINE: &str = "the command line";

    /// The names of the `TF_CLI_ARGS*` variables that contain `-refresh=false`, whichever command they are for.
    pub fn variables_skipping_refresh(&self) -> Vec<String> {
        let skips = |word: &String| word.trim_start_matches('-') == "refresh=false";
        let variables = self.environment_arguments.iter();
        variables
            .filter(|(_, words)| words.iter().any(skips))
            .map(|(name, _)| name.clone())
            .collect()
    }

    /// A copy that is safe to record: it keeps only the flags about refreshing.
    #[must_use]
    pub fn without_secrets(&self) -> Self {
        let mut kept = self.clone();
        for words in kept.environment_arguments.values_mut() {
            words.retain(|word| {
                let flag = word.split('=').next().unwrap_or_default();
                matches!(flag, "-refresh" | "--refresh" | "-refresh-only" | "--refresh-only")
            });
        }
        kept.environment_arguments.retain(|_, words| !words.is_empty());
        kept
    }
}
