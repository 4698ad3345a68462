//! What follows a sum of products: bias, activation, batch norm and requantisation.
//!
//! It uses only single-precision multiplication, addition and comparison, unfused, which IEEE 754
//! defines exactly. So every processor gives the same result.

use serde::{Deserialize, Serialize};

/// The element-wise operations that follow a layer's sums.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Epilogue {
    /// Whether the activation is ReLU, and not the identity.
    pub relu: bool,
    /// One for each output channel.
    pub channels: Vec<ChannelScale>,
}

/// `activation(sum × scale + bias) × post_scale + post_bias`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChannelScale {
    /// The factor of the integer sum.
    pub scale: f32,
    /// Added before the activation.
    pub bias: f32,
    /// The factor after the activation.
    pub post_scale: f32,
    /// Added last.
    pub post_bias: f32,
}

impl Epilogue {
    /// The function from one channel's sums to its outputs.
    pub(super) fn for_channel(&self, channel: usize) -> impl Fn(i32) -> f32 + use<> {
        let ChannelScale { scale, bias, post_scale, post_bias } = self.channels[channel];
        let floor = if self.relu { 0.0 } else { f32::NEG_INFINITY };
        move |sum| {
            let linear = sum as f32 * scale + bias;
            (if linear > floor { linear } else { floor }) * post_scale + post_bias
        }
    }
}

/// Rounds to the nearest, ties to even, and saturates.
#[inline]
pub(super) fn round_to_i8(value: f32) -> i8 {
    // Adding 1.5 × 2²³ leaves the rounded integer in the low bits. Unlike a cast, it vectorises.
    const SHIFT: f32 = 12_582_912.0;
    (value.clamp(-128.0, 127.0) + SHIFT).to_bits() as i8
}
