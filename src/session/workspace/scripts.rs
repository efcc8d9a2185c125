//! Finds `-refresh=false` in a repository's CI files and scripts.

use std::path::Path;

use walkdir::{DirEntry, WalkDir};

use crate::base::host::read_bounded;

/// A search of a huge repository is cut short rather than waited for.
const MAX_ENTRIES: usize = 50_000;
const MAX_BYTES: u64 = 1 << 20;
const SKIPPED: [&str; 7] =
    [".git", ".terraform", ".terragrunt-cache", ".venv", "node_modules", "target", "vendor"];
const ENDINGS: [&str; 15] = [
    "bash", "bat", "cmd", "env", "groovy", "hcl", "just", "mk", "ps1", "py", "sh", "toml", "yaml",
    "yml", "zsh",
];

/// The file, relative to `root`, and the line of each `-refresh=false`. It searches the Git repository around `root`,
/// or `root` itself if there is none.
pub fn scripts_skipping_refresh(root: &Path) -> Vec<(String, usize)> {
    // `root` may name a link, and the repository is the one around its target.
    let root = &root.canonicalize().unwrap_or_else(|_| root.into());
    let top = root.ancestors().find(|it| it.join(".git").exists()).unwrap_or(root);
    let is_searched =
        |it: &DirEntry| it.depth() == 0 || !SKIPPED.iter().any(|name| it.file_name() == *name);
    let entries = WalkDir::new(top).sort_by_file_name().into_iter().filter_entry(is_searched);
    let mut found = Vec::new();
    for entry in entries.take(MAX_ENTRIES).flatten().filter(is_script) {
        let Ok(bytes) = read_bounded(entry.path(), MAX_BYTES) else { continue };
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let lines = text.lines().zip(1..).filter(|(line, _)| skips_refresh(line));
        found.extend(lines.map(|(_, number)| (seen_from(root, entry.path()), number)));
    }
    found
}

/// Goes by the extension. A file without one may be a Makefile, a Jenkinsfile or a script.
fn is_script(entry: &DirEntry) -> bool {
    entry.file_type().is_file()
        && entry.path().extension().is_none_or(|it| ENDINGS.iter().any(|ending| it == *ending))
}

fn skips_refresh(line: &str) -> bool {
    let is_comment = ["#", "//"].iter().any(|start| line.trim_start().starts_with(start));
    !is_comment && line.contains("-refresh=false")
}

fn seen_from(root: &Path, file: &Path) -> String {
    let shared =
        root.ancestors().enumerate().find_map(|(up, it)| Some((up, file.strip_prefix(it).ok()?)));
    let (up, rest) = shared.unwrap_or((0, file));
    format!("{}{}", "../".repeat(up), rest.display())
}

#[cfg(test)]
mod tests {
    #[test]
    fn scripts_are_searched_and_prose_comments_and_downloads_are_not() {
        let top = tempfile::tempdir().unwrap();
        for (name, text) in [
            (".git/config", "-refresh=false"),
            (
                ".github/workflows/plan.yml",
                "\u{feff}# -refresh=false\r\nrun: terraform plan -refresh=false\r\n",
            ),
            ("README.md", "Never use -refresh=false."),
            ("prod/.terraform/modules/a/test.sh", "terraform plan -refresh=false"),
            ("prod/Makefile", "plan:\n\n\ttofu plan --refresh=false"),
        ] {
            let path = top.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let found = super::scripts_skipping_refresh(&top.path().join("prod"));
        assert_eq!(found, [("../.github/workflows/plan.yml".into(), 2), ("Makefile".into(), 3)]);
    }
}
