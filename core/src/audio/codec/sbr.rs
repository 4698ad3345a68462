//! Recognises HE-AAC that does not declare itself, as in every ADTS stream.
//!
//! It is AAC-LC at half the rate, with its upper frequencies in a fill element that Symphonia skips.
//! Elements state no length, but fill elements come last, so they can be found from a packet's end
//! (ISO 14496-3, tables 4.3 and 4.11).

/// A higher core rate holds the whole band that a model reads.
pub(super) const MAX_CORE_RATE_HZ: u32 = 24_000;
/// By chance, about one plain packet in fifty seems to have the element.
const SAMPLE_PACKET_COUNT: u32 = 16;
const MAX_FILL_BYTES: usize = 269;
const FILL_ELEMENT: usize = 6;

#[derive(Default)]
pub(crate) struct SbrDetector {
    packets: u32,
    with_sbr: u32,
}

impl SbrDetector {
    /// Whether this packet settles that the stream is HE-AAC.
    pub(crate) fn detect_in_packet(&mut self, packet: &[u8]) -> bool {
        if self.packets == SAMPLE_PACKET_COUNT {
            return false;
        }
        // The last three bits that are set are the end element.
        let end = packet.iter().rposition(|&byte| byte != 0);
        let end =
            end.and_then(|at| (8 * at + 8).checked_sub(packet[at].trailing_zeros() as usize + 3));
        self.packets += 1;
        self.with_sbr += u32::from(end.is_some_and(|end| has_sbr_before(packet, end, 3)));
        self.with_sbr > SAMPLE_PACKET_COUNT / 2
    }
}

/// Looks behind up to `paddings` fill elements that only keep the bit rate up.
fn has_sbr_before(packet: &[u8], end_bit: usize, paddings: u32) -> bool {
    let bits = |start: usize, len: usize| {
        (start..start + len)
            .fold(0, |sum, bit| sum << 1 | usize::from(packet[bit / 8] >> (7 - bit % 8) & 1))
    };
    (0..=MAX_FILL_BYTES).any(|bytes| {
        let (header, header_bits) = match bytes {
            0..15 => (FILL_ELEMENT << 4 | bytes, 7),
            _ => ((FILL_ELEMENT << 4 | 15) << 8 | (bytes - 14), 15),
        };
        let start = end_bit.checked_sub(8 * bytes + header_bits);
        start.filter(|&start| bits(start, header_bits) == header).is_some_and(
            |start| match if bytes == 0 { 0 } else { bits(start + header_bits, 4) } {
                13 | 14 => true,
                0 | 1 => paddings > 0 && has_sbr_before(packet, start, paddings - 1),
                _ => false,
            },
        )
    })
}
