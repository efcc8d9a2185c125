//! What the names of types and attributes say about who sets what. Providers name a part after its whole:
//! `aws_iam_role_policy` adds to an `aws_iam_role`'s `inline_policy`.

/// A type that ends in one of these only joins other objects.
const LINKS: [&str; 6] =
    ["association", "attachment", "binding", "exclusive", "member", "membership"];
/// Words that say nothing about what is set.
const FILLERS: [&str; 7] = ["arn", "block", "configuration", "id", "name", "rule", "setting"];

/// Each in the singular.
pub fn words(name: &str) -> impl DoubleEndedIterator<Item = String> {
    name.split('_').map(|word| match (word.strip_suffix("ies"), word.strip_suffix('s')) {
        (Some(stem), _) => format!("{stem}y"),
        (_, Some(stem)) if !stem.ends_with('s') => stem.into(),
        _ => word.into(),
    })
}

fn telling_words(name: &str) -> Vec<String> {
    words(name).filter(|it| !FILLERS.contains(&it.as_str())).collect()
}

/// The last word that tells what an attribute holds: `policy` for `managed_policy_arns`.
pub fn noun(attribute: &str) -> Option<String> {
    telling_words(attribute).pop().or_else(|| words(attribute).next())
}

pub fn share_a_word(a: &str, b: &str) -> bool {
    let others = telling_words(b);
    telling_words(a).iter().any(|it| others.contains(it))
}

/// Whether a text is unlikely to be the name of anything else, as an id or an ARN is.
pub fn is_unique(text: &str) -> bool {
    text.len() >= 12
        && text.bytes().filter(u8::is_ascii_digit).count() >= 2
        && !text.contains([' ', '{', '\n'])
}

pub fn is_a_link(type_name: &str) -> bool {
    words(type_name).next_back().is_some_and(|it| LINKS.contains(&it.as_str()))
}

/// What a part's type adds to its whole's: `policy` for `aws_iam_role_policy` and `aws_iam_role`.
fn suffix<'t>(part: &'t str, whole: &str) -> Option<&'t str> {
    part.strip_prefix(&whole.replace("_default_", "_"))?.strip_prefix('_')
}

/// Whether one type's name goes on from the other's, as `aws_route` and `aws_route_table` do.
pub fn is_named_after(part: &str, whole: &str) -> bool {
    suffix(part, whole).is_some() || suffix(&whole.replace("_default_", "_"), part).is_some()
}

/// Whether a type is named for adding to this attribute of the other.
pub fn adds_to(part: &str, whole: &str, attribute: &str) -> bool {
    let first = suffix(part, whole).and_then(|it| telling_words(it).into_iter().next());
    first.is_some_and(|it| telling_words(attribute).contains(&it))
}

/// Whether a type is named for setting all of this attribute: `aws_s3_bucket_cors_configuration` for `cors_rule`.
pub fn stands_for(part: &str, whole: &str, attribute: &str) -> bool {
    let own = suffix(part, whole).map(telling_words);
    own.is_some_and(|it| !it.is_empty() && it == telling_words(attribute))
}

/// Whether an instance of this type may be a part of the object that it refers to, and not just a user of it.
pub fn may_be_part(part: &str, whole: &str, attribute: &str) -> bool {
    let own: Vec<String> = words(part).skip(1).collect();
    is_a_link(part)
        || part != whole && words(whole).next_back().is_some_and(|it| own.contains(&it))
        || noun(attribute).is_some_and(|it| own.last() == Some(&it))
}
