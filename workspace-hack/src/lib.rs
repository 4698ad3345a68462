//! Has no code. Cargo compiles a dependency again for each feature set, and the feature set depends
//! on the selected packages. This crate enables every feature that any workspace member enables
//! below tract, Symphonia and SQLite, so that all test builds share those crates.
//!
//! Only test builds depend on it. `cargo tree -e features -i CRATE` shows who enables a feature.
