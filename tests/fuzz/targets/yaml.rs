//! Any text is a stream of YAML events or an error, both to `yamldecode` and to the diff of embedded documents.
#![no_main]

use planscope::base::document::yaml::{Event, Parser};
use planscope::base::equivalence::embedded;
use planscope::base::host::Flavor;
use planscope::base::source::SourceFile;
use planscope::base::value::Value;
use planscope::lang::eval::{Constants, functions};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);

    // Reads on past an error, which must end the stream.
    let mut parser = Parser::new(&text);
    while parser.event() != Ok(Event::StreamEnd) {}

    embedded::yaml(&text);
    let yamldecode = functions::find("yamldecode", Flavor::Terraform).expect("it is built in");
    let call = SourceFile::new("main.tf", "").span(0..0);
    let _ = yamldecode.call(vec![Value::string(&text)], &Constants, &call);
});
