//! The models of `tunewhen`. `MODEL_CARD.md` gives their sources, terms and limits.
#![no_std]

pub static DEFAULT_BUNDLE: &[u8] = include_bytes!("../default.twb");

/// No part of it is fitted on research-only data. It has tags, but no moods or contexts of its own.
pub static OPEN_BUNDLE: &[u8] = include_bytes!("../open.twb");
