//! Brings a library up to date with directories, or with a platform's catalogue.

mod catalogue;
mod diff;
mod discovered;
mod identity;
mod recordings;
mod scanner;
mod throttle;
mod workers;

pub(crate) use catalogue::Catalogue;
pub(crate) use diff::ScanDiff;
pub(crate) use discovered::DiscoveredTrack;
pub use discovered::Listed;
pub(crate) use identity::{TrackIdentity, is_probable_copy};
pub(crate) use recordings::{add_app_track, find_recordings, identify_file};
pub(crate) use scanner::TrackScanner;
pub use throttle::Heat;
pub(crate) use workers::run_scan;
pub use workers::{ScanEvent, ScanOptions, ScanReport};
