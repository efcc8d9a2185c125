//! Finds which file supplies each setting of a resource after overrides, so that the merged source can be shown.

use std::collections::HashMap;

use super::reader::Declaration;
use super::{IgnoreChanges, Overridden, ResourceBlock, Setting};
use crate::base::source::Span;
use crate::lang::syntax::{Body, Expected};

pub fn settings(declaration: &Declaration, merged: &ResourceBlock) -> Vec<Setting> {
    let mut settings = Vec::new();
    for (index, block) in declaration.blocks().enumerate() {
        let is_lifecycle =
            |name: &str| (name == "lifecycle").then_some(Expected::Block { labels: 0 });
        let (content, rest) = block.body.partial_content(is_lifecycle);
        let mut layer = settings_in(&rest, false, index > 0);
        layer.extend(content.blocks.iter().flat_map(|it| settings_in(&it.body, true, index > 0)));
        layer.sort_by_key(|setting| setting.span.range().start);
        if index == 0 {
            settings = layer;
        } else {
            layer.retain(|setting| takes_effect(setting, merged));
            apply(&mut settings, layer);
        }
    }
    settings.retain(|setting| {
        &*setting.name != "for_each" || setting.in_lifecycle || takes_effect(setting, merged)
    });
    settings.shrink_to_fit();
    settings
}

/// The arguments of a block that its overrides replace.
pub fn overridden(within: &str, declaration: &Declaration) -> Vec<Overridden> {
    let (mut last, mut found) = (HashMap::new(), Vec::new());
    for argument in declaration.blocks().flat_map(|it| it.body.loose_content().attributes) {
        let earlier = last.insert(&argument.name, argument.span.clone());
        let by = argument.span.clone();
        found.extend(earlier.map(|earlier| Overridden { within: within.into(), earlier, by }));
    }
    found
}

fn settings_in(body: &Body, in_lifecycle: bool, from_override: bool) -> Vec<Setting> {
    let content = body.loose_content();
    let arguments = content.attributes.iter().map(|it| (&it.name, &it.span));
    let items = arguments.chain(content.blocks.iter().map(|it| (it.subject(), &it.span)));
    let setting = |(name, span): (&_, &Span)| Setting {
        name: Clone::clone(name),
        in_lifecycle,
        span: span.clone(),
        from_override,
        replaces: Vec::new(),
    };
    items.map(setting).collect()
}

/// Whether a setting takes effect. An override doesn't always win, so for those settings this checks which one the
/// merged block kept.
fn takes_effect(setting: &Setting, merged: &ResourceBlock) -> bool {
    let kept = match (setting.in_lifecycle, &*setting.name) {
        (true, "ignore_changes") => match &merged.lifecycle.ignore_changes {
            IgnoreChanges::Nothing => None,
            IgnoreChanges::Paths(paths) => paths.first().map(|it| &it.span),
            IgnoreChanges::All(span) => Some(span),
        },
        (true, "replace_triggered_by") | (false, "depends_on") => None,
        (false, "for_each") => merged.repetition.expr().map(|it| &it.span),
        _ => return true,
    };
    kept.is_some_and(|kept| {
        kept.file().name() == setting.span.file().name()
            && setting.span.range().contains(&kept.range().start)
    })
}

/// Applies one override block: its settings replace earlier ones of the same name, in the same position.
fn apply(settings: &mut Vec<Setting>, mut layer: Vec<Setting>) {
    while let Some(Setting { name, in_lifecycle, .. }) = layer.first().cloned() {
        let is_same = |it: &Setting| it.name == name && it.in_lifecycle == in_lifecycle;
        let place = settings.iter().position(is_same).unwrap_or(settings.len());
        let earlier = settings.extract_if(.., |it| is_same(it));
        let replaces: Vec<Span> =
            earlier.flat_map(|it| it.replaces.into_iter().chain([it.span])).collect();
        let mut winners: Vec<Setting> = layer.extract_if(.., |it| is_same(it)).collect();
        if let Some(first) = winners.first_mut() {
            first.replaces = replaces;
        }
        settings.splice(place..place, winners);
    }
}
