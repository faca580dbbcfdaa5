//! The parsed model that `src/model_cache.c` keeps beside a model's bytes. It holds the search index in turn.

use std::sync::OnceLock;

use nearfold::{Model, Result};

pub struct ModelCache {
    model: OnceLock<Model>,
    /// The process that made it.
    owner: u32,
}

impl ModelCache {
    /// The model of these bytes, which only the first call parses.
    pub fn model(&self, bytes: &[u8]) -> Result<&Model> {
        match self.model.get() {
            Some(model) => Ok(model),
            None => Model::from_bytes(bytes).map(|model| self.model.get_or_init(|| model)),
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn nearfold_cache_new() -> Box<ModelCache> {
    Box::new(ModelCache { model: OnceLock::new(), owner: std::process::id() })
}

#[unsafe(no_mangle)]
extern "C" fn nearfold_cache_free(cache: Box<ModelCache>) {
    // A forked child must not release its parent's index, which may be on a GPU.
    if cache.owner != std::process::id() {
        std::mem::forget(cache);
    }
}
