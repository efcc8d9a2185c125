use super::*;

fn changes(disk: &Disk) -> Vec<String> {
    disk.changes().iter().map(|path| path.display().to_string()).collect()
}

#[test]
fn only_what_was_asked_about_counts_as_changed() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    write("main.tf", "one");
    let disk = Disk::with_name_filter(folder.path(), |name| name.ends_with(".tf"));
    disk.read("main.tf".as_ref()).unwrap();
    disk.list(".".as_ref()).unwrap();
    disk.kind("later".as_ref()).unwrap_err();

    write("main.tf", "one");
    write("main.tf.swp", "");
    assert_eq!(changes(&disk), [""; 0]);

    write("main.tf", "two");
    write("new.tf", "");
    write("later", "");
    assert_eq!(changes(&disk), [".", "later", "main.tf"]);
    disk.accept(&disk.changes());
    assert_eq!(changes(&disk), [""; 0]);
}

#[test]
fn a_snapshot_answers_as_the_disk_did_through_json() {
    let folder = tempfile::tempdir().unwrap();
    let large = vec![0xff; KEPT_BYTES as usize + 1];
    fs::write(folder.path().join("large"), &large).unwrap();
    fs::write(folder.path().join("text"), "é\r\n").unwrap();
    fs::write(folder.path().join("unread"), "secret").unwrap();
    let disk = Disk::new(folder.path());
    disk.read("large".as_ref()).unwrap();
    disk.read("./text".as_ref()).unwrap();
    let listed = disk.list(".".as_ref()).unwrap();

    let mut snapshot = Snapshot::default();
    disk.copy_into(&mut snapshot).unwrap();
    let snapshot: Snapshot =
        serde_json::from_str(&serde_json::to_string(&snapshot).unwrap()).unwrap();
    assert_eq!(*snapshot.read("large".as_ref()).unwrap(), *large);
    assert_eq!(*snapshot.read("text".as_ref()).unwrap(), *"é\r\n".as_bytes());
    assert_eq!(snapshot.list("".as_ref()).unwrap(), listed);
    assert!(snapshot.read(&folder.path().join("unread")).is_err());
}

#[test]
fn a_file_over_the_limit_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "12345").unwrap();
    assert_eq!(read_bounded(file.path(), 5).unwrap(), b"12345");
    assert_eq!(read_bounded(file.path(), 4).unwrap_err().kind(), io::ErrorKind::FileTooLarge);
}

#[test]
fn a_hashed_file_is_watched_and_only_its_digest_is_recorded() {
    for size in [3, KEPT_BYTES as usize + 1] {
        let folder = tempfile::tempdir().unwrap();
        // As a reproducible build does: the same size and modification time for other contents.
        let build = |byte: u8| {
            let (contents, new) = (vec![byte; size], folder.path().join("new"));
            fs::write(&new, &contents).unwrap();
            let file = fs::File::options().write(true).open(&new).unwrap();
            file.set_modified(std::time::SystemTime::UNIX_EPOCH).unwrap();
            fs::rename(new, folder.path().join("app.zip")).unwrap();
            <sha2::Sha256 as sha2::Digest>::digest(contents).to_vec()
        };
        let digest = |files: &dyn Files| {
            files.digest("app.zip".as_ref(), Algorithm::Sha256, &|| false).unwrap().to_vec()
        };
        let (first, disk) = (build(1), Disk::new(folder.path()));
        assert_eq!(digest(&disk), first);
        assert_eq!(changes(&disk), [""; 0]);

        let mut snapshot = Snapshot::default();
        disk.copy_into(&mut snapshot).unwrap();
        let snapshot: Snapshot =
            serde_json::from_str(&serde_json::to_string(&snapshot).unwrap()).unwrap();
        assert_eq!((digest(&snapshot), snapshot.paths().count()), (first, 0));

        let second = build(2);
        assert_eq!(changes(&disk), ["app.zip"]);
        assert_eq!(digest(&disk), second);
    }
}

#[test]
fn hashing_a_large_file_can_be_cancelled_and_is_done_once() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(KEPT_BYTES + 1).unwrap();
    let cache = Arc::<DigestCache>::default();
    let digest = |is_cancelled: bool| {
        let disk = Disk::new("/".as_ref()).with_digest_cache(cache.clone());
        disk.digest(file.path(), Algorithm::Sha256, &|| is_cancelled).map_err(|it| it.kind())
    };
    assert_eq!(digest(true), Err(io::ErrorKind::Interrupted));
    let hashed = digest(false).unwrap();
    assert_eq!(digest(true), Ok(hashed));
}
