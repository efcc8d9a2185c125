use std::time::Duration;

use super::*;

fn package_of(files: &[(&str, &str)]) -> (tempfile::TempDir, Package) {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
        fs::write(folder.path().join(name), text).unwrap();
    }
    let package = Package::open(folder.path()).unwrap();
    (folder, package)
}

#[test]
fn the_hash_is_that_of_a_sorted_listing() {
    let (_folder, package) = package_of(&[("b", "2"), ("a/c", "3"), ("a.txt", "1")]);
    // From `sha256sum a.txt a/c b | openssl sha256 -binary | base64`.
    let expected = "h1:0ggBMjChlbXztQQQZ/rBdXS8U1zcsHBGw+oX8FySZdQ=";
    assert_eq!(package.hash(None, SystemTime::now()).unwrap(), expected);
}

#[test]
fn the_program_is_the_one_with_the_providers_name() {
    let names = ["terraform-provider-aws-extra", "terraform-provider-aws_v6.0.0_x5", "LICENSE"];
    let (_folder, package) = package_of(&names.map(|name| (name, "")));
    assert!(package.program("aws").unwrap().ends_with(names[1]));
    assert_eq!(package.program("aw"), None);
}

#[cfg(unix)]
#[test]
fn a_change_that_keeps_the_size_and_time_is_still_hashed() {
    let (folder, package) = package_of(&[("program", "honest")]);
    let (path, disk_cache) = (folder.path().join("program"), tempfile::tempdir().unwrap());
    let later = SystemTime::now() + Duration::from_secs(60);
    let (before, stamps) =
        (package.hash(Some(disk_cache.path()), later).unwrap(), package.stamps(later));
    assert_eq!(fs::read_dir(disk_cache.path().join("hashes")).unwrap().count(), 1);

    let modified = fs::metadata(&path).unwrap().modified().unwrap();
    // The file system's clock may need some turns to move on.
    for _ in (0..1_000_000).take_while(|_| package.stamps(later) == stamps) {
        fs::write(&path, "edited").unwrap();
        File::open(&path).unwrap().set_modified(modified).unwrap();
    }
    assert_ne!(package.hash(Some(disk_cache.path()), later).unwrap(), before);
}

#[test]
fn a_file_written_just_now_is_not_cached() {
    let start = SystemTime::now() - Duration::from_secs(1);
    let (_folder, package) = package_of(&[("program", "new")]);
    let disk_cache = tempfile::tempdir().unwrap();
    package.hash(Some(disk_cache.path()), start).unwrap();
    assert_eq!(fs::read_dir(disk_cache.path()).unwrap().count(), 0);
}
