//! Finds the team's files: in the workspace, and above it in the repository.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::Settings;
use crate::base::diagnostic::Diagnostic;
use crate::base::host::{Disk, Files};
use crate::base::source::SourceFile;
use crate::planner::team::{FILE_NAME, Team};

const REPOSITORY_MARKERS: [&str; 3] = [".git", ".hg", ".jj"];

impl Settings {
    /// What the team's files say, the nearest first. They add up, so that a workspace's own file can't switch off the
    /// repository's rules by accident. A file's name in a span is relative to the workspace: `../.planscope.toml`.
    pub fn team(&self) -> Result<Team, Diagnostic> {
        self.team_in(&Disk::new(self.directory()))
    }

    /// The same from other files, such as a revision's.
    pub fn team_in(&self, files: &dyn Files) -> Result<Team, Diagnostic> {
        let mut team = Team::default();
        for (levels_up, directory) in self.team_directories().iter().enumerate() {
            let name = format!("{}{FILE_NAME}", "../".repeat(levels_up));
            match files.read(&directory.join(FILE_NAME)) {
                Ok(bytes) => team.extend(Team::parse(&SourceFile::from_bytes(name, &bytes))?),
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => {
                    let detail = format!("{name} can't be read: {error}.");
                    return Err(Diagnostic::error("Unreadable file", detail));
                }
            }
        }
        Ok(team)
    }

    /// From the workspace up to the repository's top. With no repository, up to where the command was started.
    fn team_directories(&self) -> Vec<PathBuf> {
        let resolved = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
        let (root, cwd) = (resolved(self.directory()), resolved(&self.cwd));
        let is_top = |it: &Path| REPOSITORY_MARKERS.iter().any(|name| it.join(name).exists());
        let top = root.ancestors().position(is_top);
        let top = top.or_else(|| root.ancestors().position(|it| it == cwd)).unwrap_or(0);
        root.ancestors().take(top + 1).map(Path::to_owned).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn files_add_up_from_the_workspace_to_the_top_of_the_repository() {
        let outside = tempfile::tempdir().unwrap();
        let (top, root) = (outside.path().join("repo"), outside.path().join("repo/envs/prod"));
        fs::create_dir_all(&root).unwrap();
        for directory in [outside.path(), &top, &root] {
            fs::write(directory.join(FILE_NAME), "[[risk]]\nrule = 'r'\naddress = '*'").unwrap();
        }
        let found = |cwd: &Path| {
            let team = Settings { cwd: cwd.into(), ..Settings::new(&root) }.team().unwrap();
            team.risks.iter().map(|it| it.span.to_string()).collect::<Vec<_>>()
        };
        let both = [".planscope.toml:2", "../../.planscope.toml:2"];
        assert_eq!(found(&root), both[..1]);
        assert_eq!(found(&top), both);
        fs::write(top.join(".git"), "gitdir: elsewhere").unwrap();
        assert_eq!(found(&root), both);
        assert_eq!(found(outside.path()), both);
    }
}
