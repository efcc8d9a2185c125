//! Any file that opens as a recording or a saved plan can be planned, explained and printed.
#![no_main]

use std::sync::{Arc, LazyLock};

use planscope::planner::explain::Query;
use planscope::report::{json, text, why};
use planscope::session::Session;
use tokio::runtime::{Builder, Runtime};

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let mut builder = Builder::new_multi_thread();
    builder.enable_all().thread_stack_size(planscope::base::limits::STACK_BYTES).build().unwrap()
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(session) = Session::from_bytes("saved", bytes) else { return };
    let (options, progress) = (session.own_options().unwrap(), Arc::default());
    let plan = RUNTIME.block_on(session.plan(&options.into(), &progress));
    let explanation = RUNTIME.block_on(session.why(&plan, &Query::default(), &progress));
    let (mask, style) = (why::mask(&plan, &explanation), text::Style { colour: false, width: 80 });
    let mut shown = Vec::new();
    text::plan(&mut shown, &plan, &mask, style).unwrap();
    text::trace(&mut shown, &plan, &mask, style).unwrap();
    why::text(&mut shown, &plan, &explanation, &mask, style).unwrap();
    json::plan(&mut shown, &plan).unwrap();
    assert!(!String::from_utf8(shown).unwrap().contains(|c: char| c.is_control() && c != '\n'));
});
