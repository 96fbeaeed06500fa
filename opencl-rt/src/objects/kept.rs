//! Values that a context makes once, and keeps by their type.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crate::error::Result;
use crate::util::lock;

type Slot = Arc<Mutex<Option<Box<dyn Any + Send>>>>;

#[derive(Default)]
pub(super) struct Kept(Mutex<HashMap<TypeId, Slot>>);

impl Kept {
    /// While one thread makes a `T`, only those that want a `T` too wait. A failure is not kept.
    pub(super) fn get_or_make<T: Clone + Send + 'static>(
        &self,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let slot = lock(&self.0).entry(TypeId::of::<T>()).or_default().clone();
        let mut slot = lock(&slot);
        if let Some(made) = slot.as_ref().and_then(|value| value.downcast_ref::<T>()) {
            return Ok(made.clone());
        }
        let made = make()?;
        *slot = Some(Box::new(made.clone()));
        Ok(made)
    }
}
