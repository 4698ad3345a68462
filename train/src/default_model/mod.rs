//! The recipe of the built-in bundles: heads, augmentation and evaluation.

mod augmentation;
pub(crate) mod evaluation;
mod heads;
pub(crate) mod recipe;
mod tag_features;
mod user_model;

#[cfg(test)]
mod tests;
