//! Finds what a move may concern without a look at every object, or at every other move.

use std::collections::HashMap;

use crate::base::address::{InstanceAddress, InstanceKey, ModuleStep, Name, Resource};

/// An address is spelled as each call or resource in it, followed by its key.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Word {
    Call(Name),
    Resource(Resource),
    /// `None` stands for every key.
    Key(Option<InstanceKey>),
}

pub fn module_words(steps: &[ModuleStep]) -> impl Iterator<Item = Word> {
    steps.iter().flat_map(|it| [Word::Call(it.name.clone()), Word::Key(Some(it.key.clone()))])
}

pub fn words(address: &InstanceAddress) -> Vec<Word> {
    let end = [Word::Resource(address.resource.clone()), Word::Key(Some(address.key.clone()))];
    module_words(address.module.steps()).chain(end).collect()
}

/// A trie of addresses.
pub struct Index<T> {
    here: Vec<T>,
    below: HashMap<Word, Self>,
}

impl<T> Index<T> {
    pub fn insert(&mut self, words: Vec<Word>, item: T) {
        let end = words
            .into_iter()
            .fold(self, |node, word| node.below.entry(word).or_insert_with(|| Self::from_iter([])));
        end.here.push(item);
    }

    /// In no order, the items whose address could be this one, or lie inside or around it.
    pub fn near(&self, words: &[Word]) -> Vec<&T> {
        let (mut found, mut next) = (Vec::new(), vec![(self, words)]);
        while let Some((node, words)) = next.pop() {
            found.extend(&node.here);
            match words {
                [] => next.extend(node.below.values().map(|it| (it, words))),
                [Word::Key(None), rest @ ..] => {
                    next.extend(node.below.values().map(|it| (it, rest)))
                }
                [word, rest @ ..] => {
                    let matching = [word, &Word::Key(None)].map(|it| node.below.get(it));
                    next.extend(matching.into_iter().flatten().map(|it| (it, rest)));
                }
            }
        }
        found
    }
}

impl<T> FromIterator<(Vec<Word>, T)> for Index<T> {
    fn from_iter<I: IntoIterator<Item = (Vec<Word>, T)>>(entries: I) -> Self {
        let mut index = Self { here: Vec::new(), below: HashMap::new() };
        for (words, item) in entries {
            index.insert(words, item);
        }
        index
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_could_match_is_looked_at() {
        let call = |name: &str, key: Option<usize>| {
            vec![Word::Call(name.into()), Word::Key(key.map(InstanceKey::Index))]
        };
        let mut index: Index<usize> = (0..1000).map(|it| (call("a", Some(it)), it)).collect();
        index.insert(call("a", None), 1000);
        index.insert([call("a", Some(7)), call("b", Some(0))].concat(), 1001);
        let near = |words: Vec<Word>| {
            let mut found: Vec<usize> = index.near(&words).into_iter().copied().collect();
            found.sort_unstable();
            found
        };
        assert_eq!(near(call("a", Some(7))), [7, 1000, 1001]);
        assert_eq!(near([call("a", Some(7)), call("c", None)].concat()), [7, 1000]);
        assert_eq!(near(call("a", None)).len(), 1002);
        assert!(near(call("b", None)).is_empty());
    }
}
