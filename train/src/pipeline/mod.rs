//! A user's training run: configuration, cached stages, data sets, networks, metrics and report.

#[cfg_attr(not(feature = "torch"), allow(dead_code, reason = "only `torch` calls it"))]
pub(crate) mod catalogue;
pub(crate) mod config;
pub(crate) mod dataset;
#[cfg(feature = "torch")]
pub(crate) mod item_map;
pub(crate) mod listening;
pub(crate) mod metrics;
#[cfg_attr(not(feature = "torch"), allow(dead_code, reason = "only `torch` calls it"))]
pub(crate) mod moods;
pub(crate) mod project;
#[cfg_attr(not(feature = "torch"), allow(dead_code, reason = "only `torch` calls it"))]
pub(crate) mod report;
#[cfg_attr(not(feature = "torch"), allow(dead_code, reason = "only `torch` calls it"))]
pub(crate) mod results;
pub(crate) mod run;
pub(crate) mod study;
#[cfg(feature = "torch")]
pub(crate) mod torch;
