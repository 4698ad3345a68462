//! The interface of every container format.

use symphonia::core::codecs::audio::AudioCodecParameters;

use crate::Result;
use crate::audio::length::Length;
use crate::audio::metadata::Metadata;
use crate::audio::packet::Packet;

pub(crate) trait Demuxer {
    /// The codec of the last packet, or else of the first.
    fn get_codec(&self) -> &AudioCodecParameters;

    fn read_metadata(&mut self) -> Metadata;

    /// The duration that the file states, or else an estimate that its tags do not affect.
    fn get_nominal_duration_s(&self) -> Option<f64>;

    fn next_packet(&mut self) -> Result<Option<Packet>>;

    /// Confirms the length from the end of the file, leaving the position undefined. If it fails,
    /// seeks are unreliable too.
    fn confirm_length(&mut self) -> bool;

    /// Valid after `confirm_length` has succeeded, or the last packet has been read.
    fn get_length(&self) -> Length;

    /// Moves to approximately this time. If it returns false, the position is undefined.
    fn seek(&mut self, time_s: f64) -> bool;

    /// Whether packets' times are still exact after a seek.
    fn seeks_exactly(&self) -> bool {
        true
    }

    /// Some bytes from well inside the audio, the same whatever the file's tags.
    fn read_inner_sample(&mut self) -> Option<Box<[u8]>> {
        // Where a seek lands depends on byte offsets. The packet at a time does not.
        let time_s = self.get_nominal_duration_s()? / 2.0;
        self.seek(time_s).then_some(())?;
        let mut packets = std::iter::from_fn(|| self.next_packet().ok()?);
        packets.find(|packet| packet.start_s >= time_s).map(|packet| packet.data)
    }
}
