//! Capture through cpal, on systems other than Linux.

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use cpal::traits::{DeviceTrait, HostTrait, StreamTrait};
use cpal::{Device, ErrorKind, SampleFormat, SizedSample, Stream, StreamConfig};
use tunewhen::capture::{CaptureBuffer, CaptureReader, CaptureWriter};
use tunewhen::{PcmFormat, Sample};

use super::{READ_TIMEOUT, print_listening_notice, select_device, warn_once_of_overrun};
use crate::listen::Input;

/// The audio callback must not signal another thread, so the reader polls.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

pub struct Microphone {
    /// Capture stops when it is dropped.
    _stream: Stream,
    format: PcmFormat,
    reader: CaptureReader<'static>,
    error_receiver: Receiver<cpal::Error>,
    has_warned_of_overrun: bool,
    /// The capture start time, or `None` once a non-zero sample has arrived.
    silent_since: Option<Instant>,
}

impl Microphone {
    pub fn open(name: Option<&str>) -> Result<Self> {
        let device = find_device(name)?;
        let config = device.default_input_config().with_context(|| {
            format!("cannot open microphone {:?}", format_device_label(&device))
        })?;
        let format =
            PcmFormat { sample_rate_hz: config.sample_rate(), channels: config.channels().into() };
        // cpal requires a `'static` callback, and this process only ever opens one microphone.
        let (writer, reader) = Box::leak(Box::<CaptureBuffer>::default()).split();
        let (error_sender, error_receiver) = mpsc::sync_channel(1);
        let start_stream = match config.sample_format() {
            SampleFormat::I16 => start_stream::<i16>,
            SampleFormat::I32 => start_stream::<i32>,
            _ => start_stream::<f32>,
        };
        let stream =
            start_stream(&device, config.into(), writer, error_sender).with_context(|| {
                format!("cannot start capture on microphone {:?}", format_device_label(&device))
            })?;
        print_listening_notice(&format_device_label(&device));
        Ok(Self {
            _stream: stream,
            format,
            reader,
            error_receiver,
            has_warned_of_overrun: false,
            silent_since: Some(Instant::now()),
        })
    }
}

impl Input for Microphone {
    fn get_format(&self) -> PcmFormat {
        self.format
    }

    fn read(&mut self, samples: &mut Vec<f32>) -> Result<bool> {
        let start_time = Instant::now();
        self.reader.read(samples);
        while samples.is_empty() {
            if let Ok(error) = self.error_receiver.recv_timeout(POLL_INTERVAL) {
                bail!("microphone capture failed: {error}");
            }
            self.reader.read(samples);
            let is_within_timeout = !samples.is_empty() || start_time.elapsed() < READ_TIMEOUT;
            ensure!(
                is_within_timeout,
                "microphone read timed out: no samples for {READ_TIMEOUT:?}"
            );
        }
        // If microphone permission is denied, macOS delivers zeros and reports no error.
        self.silent_since.take_if(|_| samples.iter().any(|&sample| sample != 0.0));
        ensure!(
            self.silent_since.is_none_or(|since| since.elapsed() < READ_TIMEOUT),
            "the microphone delivered only zeros for {READ_TIMEOUT:?}: it is muted, or permission is denied"
        );
        if self.reader.dropped_samples() > 0 {
            warn_once_of_overrun(&mut self.has_warned_of_overrun);
        }
        Ok(true)
    }
}

fn find_device(name: Option<&str>) -> Result<Device> {
    let host = cpal::default_host();
    let Some(name) = name else {
        return host
            .default_input_device()
            .context("no default microphone found; select one with --device, or use --raw");
    };
    select_device(name, host.input_devices()?.map(|device| (format_device_label(&device), device)))
}

fn format_device_label(device: &Device) -> String {
    let name = device.description().map(|description| description.name().to_owned());
    let id = device.id().map(|id| id.to_string());
    format!("{} ({})", name.unwrap_or_default(), id.unwrap_or_default())
}

fn start_stream<S: Sample + SizedSample>(
    device: &Device,
    config: StreamConfig,
    mut writer: CaptureWriter<'static>,
    error_sender: SyncSender<cpal::Error>,
) -> Result<Stream, cpal::Error> {
    let on_error = move |error: cpal::Error| {
        // The stream continues after these errors.
        let recoverable_kinds =
            [ErrorKind::Xrun, ErrorKind::DeviceChanged, ErrorKind::RealtimeDenied];
        if !recoverable_kinds.contains(&error.kind()) {
            let _ = error_sender.try_send(error);
        }
    };
    let on_samples = move |samples: &[S], _: &_| writer.write(samples);
    let stream = device.build_input_stream(config, on_samples, on_error, None)?;
    stream.play()?;
    Ok(stream)
}
