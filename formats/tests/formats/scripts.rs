use allot_formats::job::{MAX_SCRIPT_BYTES, read_script};

fn read(bytes: &[u8]) -> Result<Vec<u8>, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    read_script(file.path()).map_err(|error| error.cause)
}

#[test]
fn a_script_that_windows_saved_is_the_same_script() {
    let script = "#!/bin/sh\necho é\nexit 3\n";
    let windows = script.replace('\n', "\r\n");
    let marked = format!("\u{feff}{windows}");
    for saved in [
        windows.into_bytes(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        marked.into_bytes(),
    ] {
        assert_eq!(read(&saved), Ok(script.into()));
    }
}

#[test]
fn data_in_a_script_is_left_alone() {
    let script = b"#!/bin/sh\ntail -n +3 $0; exit\n\xff\0\r\n";
    assert_eq!(read(script), Ok(script.into()));
}

#[test]
fn what_is_no_script_is_refused() {
    for (bytes, cause) in [
        (&b" \n"[..], "empty"),
        (b"\x7fELF\0", "NUL"),
        (b"#!/bin/sh\recho\r", "carriage return"),
        (&vec![b'#'; MAX_SCRIPT_BYTES + 1], "limit of 1 MiB"),
    ] {
        assert!(read(bytes).unwrap_err().contains(cause), "{cause}");
    }
}
