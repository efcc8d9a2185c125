//! Something for each instance of a module.

use crate::base::address::ModuleAddress;

/// A map in address order. Most nodes have one entry, and a walk has a map for each: as a hash table or a tree, that
/// one entry would take more memory than all else that the node leaves behind.
#[derive(Clone)]
pub struct ByModule<T>(Vec<(ModuleAddress, T)>);

impl<T> Default for ByModule<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> ByModule<T> {
    pub fn get(&self, module: &ModuleAddress) -> Option<&T> {
        self.0.get(self.position(module).ok()?).map(|(_, value)| value)
    }

    /// It is quick if the modules come in address order, as they do in a walk.
    pub fn insert(&mut self, module: ModuleAddress, value: T) {
        match self.position(&module) {
            Ok(index) => self.0[index].1 = value,
            Err(index) => {
                if self.0.is_empty() {
                    self.0.reserve_exact(1);
                }
                self.0.insert(index, (module, value));
            }
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&ModuleAddress, &T)> {
        self.0.iter().map(|(module, value)| (module, value))
    }

    fn position(&self, module: &ModuleAddress) -> Result<usize, usize> {
        if self.0.last().is_none_or(|(last, _)| last < module) {
            return Err(self.0.len());
        }
        self.0.binary_search_by(|(it, _)| it.cmp(module))
    }
}
