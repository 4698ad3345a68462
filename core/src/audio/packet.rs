//! The unit that a demuxer gives to a decoder.

pub(crate) struct Packet {
    pub data: Box<[u8]>,
    pub start_s: f64,
    pub end_s: f64,
    /// In the container's own unit. For ADPCM, whose decoder needs it, that is samples.
    pub ticks: u64,
    /// Changes when the codec parameters do, as at each link of a chained Ogg file.
    pub link: u64,
}
