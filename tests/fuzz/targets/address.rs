//! Any address that is read prints as text that reads back as the same address.
#![no_main]

use std::fmt::{Debug, Display};
use std::str::FromStr;

use planscope::base::address::{
    InstanceAddress, ModuleAddress, ProviderAddress, ResourcePath, Target,
};

libfuzzer_sys::fuzz_target!(|text: &str| {
    check::<Target>(text);
    check::<InstanceAddress>(text);
    check::<ResourcePath>(text);
    check::<ModuleAddress>(text);
    check::<ProviderAddress>(text);
});

fn check<T: FromStr + Display + Debug + PartialEq>(text: &str) {
    let Ok(address) = text.parse::<T>() else { return };
    let printed = address.to_string();
    assert!(!printed.contains(char::is_control), "{printed:?}");
    assert_eq!(printed.parse().ok(), Some(address), "{printed:?}");
}
