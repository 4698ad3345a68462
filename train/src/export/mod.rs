//! Float graphs, and their conversion to int8 bundles and to ONNX.

pub(crate) mod bundle;
pub(crate) mod float;
pub(crate) mod onnx;
pub(crate) mod quantise;
