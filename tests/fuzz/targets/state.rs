//! Any bytes are a state or an error that names the file.
#![no_main]

use planscope::state::State;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Err(error) = State::parse("some.tfstate", bytes) {
        assert!(error.to_string().contains("some.tfstate"), "{error}");
    }
});
