pub const SAMPLE_RATE_HZ: f32 = 44_100.0;

/// Every note, and the piece, fades over this long, so that nothing clicks.
const FADE_S: f32 = 0.02;

/// A mono mixing buffer.
pub struct Mix(Vec<f32>);

fn to_samples(seconds: f32) -> usize {
    (seconds * SAMPLE_RATE_HZ) as usize
}

impl Mix {
    pub fn new(duration_s: f32) -> Self {
        Self(vec![0.0; to_samples(duration_s)])
    }

    /// `signal` is a function of the seconds since `start_s`.
    pub fn add(
        &mut self,
        start_s: f32,
        length_s: f32,
        gain: f32,
        mut signal: impl FnMut(f32) -> f32,
    ) {
        let samples = self.0.iter_mut().skip(to_samples(start_s)).take(to_samples(length_s));
        for (index, sample) in samples.enumerate() {
            let time_s = index as f32 / SAMPLE_RATE_HZ;
            *sample += gain * signal(time_s) * ((length_s - time_s) / FADE_S).min(1.0);
        }
    }

    /// Adds reverb, from damped feedback comb filters with unrelated delays.
    pub fn reverberate(&mut self, gain: f32, feedback: f32) {
        let dry = self.0.clone();
        for delay in [1_427, 1_783, 2_099, 2_543, 3_011, 3_571] {
            let (mut line, mut damped) = (vec![0.0; delay], 0.0);
            for (index, sample) in self.0.iter_mut().enumerate() {
                damped += 0.4 * (line[index % delay] - damped);
                line[index % delay] = dry[index] + feedback * damped;
                *sample += gain * damped;
            }
        }
    }

    /// Scales to just under full scale, with soft clipping that grows with `drive`.
    pub fn master(self, drive: f32) -> Vec<f32> {
        let peak = self.0.iter().fold(0f32, |peak, sample| peak.max(sample.abs()));
        let (len, fade) = (self.0.len(), to_samples(10.0 * FADE_S) as f32);
        let shape = |(index, sample): (usize, f32)| {
            0.9 * (drive * sample / peak).tanh() / drive.tanh()
                * ((len - index) as f32 / fade).min(1.0)
        };
        self.0.into_iter().enumerate().map(shape).collect()
    }
}
