//! Any bytes go through the repair step and the parser, and an error can be drawn with its source.
#![no_main]

use planscope::base::source::SourceFile;
use planscope::lang::syntax;
use planscope::report::{Mask, diagnostics};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = SourceFile::from_bytes("main.tf", bytes);
    let errors = [
        syntax::parse_file(&file).err(),
        syntax::parse_file(&SourceFile::from_bytes("main.tf.json", bytes)).err(),
        syntax::parse_expression(&file).err(),
        syntax::parse_template(&file).err(),
    ];
    syntax::recover_attributes(&file, "terraform", "required_version");
    diagnostics::all(&errors.into_iter().flatten().collect::<Vec<_>>(), &Mask::of([]));
});
