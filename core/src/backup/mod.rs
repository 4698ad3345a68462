//! Moves a user's history between a library and a [`Profile`](crate::personal::Profile).

mod export;
mod restore;

pub(crate) use export::export_profile;
pub(crate) use restore::restore_profile;
