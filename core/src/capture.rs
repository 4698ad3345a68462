//! Hands samples from an audio callback to an analysis thread, with no allocation and no lock.

use std::sync::atomic::{AtomicUsize, Ordering};

use heapless::spsc::{Consumer, Producer, Queue};

use crate::Sample;

/// 1.4 s of 48 kHz stereo.
const QUEUE_SAMPLES: usize = 1 << 17;

/// A fixed buffer of 512 KiB. Keep it in a `Box` or a `static`.
#[derive(Default)]
pub struct CaptureBuffer {
    queue: Queue<f32, QUEUE_SAMPLES>,
    dropped_samples: AtomicUsize,
}

impl CaptureBuffer {
    /// Returns the ends for the audio callback and for the analysis thread.
    pub fn split(&mut self) -> (CaptureWriter<'_>, CaptureReader<'_>) {
        let (producer, consumer) = self.queue.split();
        let dropped_samples = &self.dropped_samples;
        (CaptureWriter { producer, dropped_samples }, CaptureReader { consumer, dropped_samples })
    }
}

/// The audio callback's end.
pub struct CaptureWriter<'a> {
    producer: Producer<'a, f32>,
    dropped_samples: &'a AtomicUsize,
}

impl CaptureWriter<'_> {
    /// Never waits. A chunk that does not fit is dropped whole, so channels stay in step.
    pub fn write<S: Sample>(&mut self, samples: &[S]) {
        if samples.len() > self.producer.capacity() - self.producer.len() {
            self.dropped_samples.fetch_add(samples.len(), Ordering::Relaxed);
            return;
        }
        for sample in samples {
            // Cannot fail: there was room, and the reader only makes more.
            let _ = self.producer.enqueue(sample.to_f32());
        }
    }
}

/// The analysis thread's end.
pub struct CaptureReader<'a> {
    consumer: Consumer<'a, f32>,
    dropped_samples: &'a AtomicUsize,
}

impl CaptureReader<'_> {
    /// Replaces the contents of `samples` with all that is waiting.
    pub fn read(&mut self, samples: &mut Vec<f32>) {
        let waiting = self.consumer.len();
        samples.clear();
        samples.extend(std::iter::from_fn(|| self.consumer.dequeue()).take(waiting));
    }

    /// How many samples have been dropped because the buffer was full.
    pub fn dropped_samples(&self) -> usize {
        self.dropped_samples.load(Ordering::Relaxed)
    }
}
