//! The byte formats of stored vectors.
//!
//! An embedding is an offset and a scale, as little-endian floats, then one byte for each value.
//! That is a quarter of the size of floats, and as precise as the network's own arithmetic.

use crate::Result;
use crate::tagging::Model;

const HEADER_BYTES: usize = 8;

pub(super) fn get_packed_len(dimension_count: usize) -> usize {
    HEADER_BYTES + dimension_count
}

pub(super) fn pack_embedding(values: &[f32]) -> Vec<u8> {
    let offset = values.iter().copied().fold(f32::MAX, f32::min);
    let scale = (values.iter().copied().fold(offset, f32::max) - offset) / 255.0;
    let bytes = values.iter().map(|value| ((value - offset) / scale).round() as u8);
    offset.to_le_bytes().into_iter().chain(scale.to_le_bytes()).chain(bytes).collect()
}

/// Returns the offset, the scale and the quantised values.
pub(super) fn split_embedding(packed: &[u8]) -> (f32, f32, &[u8]) {
    let (header, bytes) = packed.split_at(HEADER_BYTES.min(packed.len()));
    let read_float =
        |index: usize| header.as_chunks().0.get(index).map_or(0.0, |&b| f32::from_le_bytes(b));
    (read_float(0), read_float(1), bytes)
}

pub(super) fn unpack_embedding(packed: &[u8]) -> Vec<f32> {
    let (offset, scale, bytes) = split_embedding(packed);
    bytes.iter().map(|&byte| offset + scale * f32::from(byte)).collect()
}

/// The neutral scores in 16 bits each. They are always computed from the packed embedding, so that
/// computing them again gives the same bytes.
pub(super) fn compute_packed_scores(model: &Model, packed_embedding: &[u8]) -> Result<Vec<u8>> {
    let scores = model.compute_stored_scores(&unpack_embedding(packed_embedding))?;
    Ok(scores.iter().flat_map(|score| ((score * 65_535.0).round() as u16).to_le_bytes()).collect())
}

pub(super) fn unpack_score(packed: &[u8], index: usize) -> f32 {
    f32::from(u16::from_le_bytes(packed.as_chunks().0[index])) / 65_535.0
}

pub(super) fn pack_floats(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

pub(super) fn unpack_floats(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
}
