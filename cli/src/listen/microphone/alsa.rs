//! Capture on Linux. ALSA is loaded on demand, so that `tunewhen` builds without ALSA's headers,
//! which cpal requires, and starts without its shared library.
#![allow(unsafe_code)]
#![expect(clippy::too_many_arguments, reason = "the signatures are ALSA's")]

use std::ffi::{CStr, CString, c_char, c_int, c_long, c_uint, c_ulong, c_void};
use std::ptr;

use anyhow::{Context, Result, bail, ensure};
use dlopen2::wrapper::{Container, WrapperApi};
use tunewhen::{PcmEncoding, PcmFormat};

use super::{READ_TIMEOUT, print_listening_notice, select_device, warn_once_of_overrun};
use crate::listen::Input;

// From alsa/pcm.h.
const STREAM_CAPTURE: c_int = 1;
const NONBLOCK: c_int = 1;
const ACCESS_RW_INTERLEAVED: c_int = 3;
const FORMATS: [(c_int, PcmEncoding); 3] =
    [(14, PcmEncoding::F32), (10, PcmEncoding::S32), (2, PcmEncoding::S16)];
const EAGAIN: c_int = 11;

/// The length of ALSA's capture buffer, which fills while a window is analysed.
const BUFFER_US: c_uint = 1_000_000;
const READ_FRAMES: usize = 1_024;

type Pcm = *mut c_void;

#[derive(WrapperApi)]
struct Api {
    snd_pcm_open: unsafe extern "C" fn(
        pcm: *mut Pcm,
        name: *const c_char,
        stream: c_int,
        mode: c_int,
    ) -> c_int,
    snd_pcm_set_params: unsafe extern "C" fn(
        pcm: Pcm,
        format: c_int,
        access: c_int,
        channels: c_uint,
        rate: c_uint,
        soft_resample: c_int,
        latency_us: c_uint,
    ) -> c_int,
    snd_pcm_start: unsafe extern "C" fn(pcm: Pcm) -> c_int,
    snd_pcm_wait: unsafe extern "C" fn(pcm: Pcm, timeout_ms: c_int) -> c_int,
    snd_pcm_readi: unsafe extern "C" fn(pcm: Pcm, buffer: *mut u8, frames: c_ulong) -> c_long,
    snd_pcm_recover: unsafe extern "C" fn(pcm: Pcm, error: c_int, silent: c_int) -> c_int,
    snd_pcm_close: unsafe extern "C" fn(pcm: Pcm) -> c_int,
    snd_strerror: unsafe extern "C" fn(error: c_int) -> *const c_char,
    snd_device_name_hint:
        unsafe extern "C" fn(card: c_int, kind: *const c_char, hints: *mut *mut Pcm) -> c_int,
    snd_device_name_get_hint: unsafe extern "C" fn(hint: Pcm, id: *const c_char) -> *mut c_char,
}

pub struct Microphone {
    api: Container<Api>,
    /// Open from construction until the drop.
    pcm: Pcm,
    format: PcmFormat,
    encoding: PcmEncoding,
    bytes: Vec<u8>,
    has_warned_of_overrun: bool,
}

impl Microphone {
    pub fn open(name: Option<&str>) -> Result<Self> {
        // SAFETY: the signatures are those of ALSA's ABI at this major version.
        let api: Container<Api> = unsafe { Container::load("libasound.so.2") }.context(
            "cannot load libasound.so.2 for microphone capture; install libasound2 or use --raw",
        )?;
        let id = name.map_or(Ok("default".into()), |name| {
            select_device(name, api.list_inputs().into_iter())
        })?;
        let (mut pcm, c_id) = (ptr::null_mut(), CString::new(id.as_str())?);
        // SAFETY: both pointers outlive the call.
        api.check_status(unsafe {
            api.snd_pcm_open(&mut pcm, c_id.as_ptr(), STREAM_CAPTURE, NONBLOCK)
        })
        .with_context(|| format!("cannot open microphone {id:?}"))?;
        let (format, encoding) = (PcmFormat { sample_rate_hz: 0, channels: 0 }, PcmEncoding::F32);
        let mut microphone =
            Self { api, pcm, format, encoding, bytes: Vec::new(), has_warned_of_overrun: false };
        microphone
            .start_capture()
            .with_context(|| format!("cannot start capture on microphone {id:?}"))?;
        print_listening_notice(&id);
        Ok(microphone)
    }

    /// Uses the first format that the device accepts. Most devices convert to any format.
    fn start_capture(&mut self) -> Result<()> {
        let mut status = 0;
        for (rate_hz, channels) in [(48_000, 2), (48_000, 1), (44_100, 2), (44_100, 1), (16_000, 1)]
        {
            for (code, encoding) in FORMATS {
                let (api, access) = (&self.api, ACCESS_RW_INTERLEAVED);
                // SAFETY: the handle is open.
                status = unsafe {
                    api.snd_pcm_set_params(self.pcm, code, access, channels, rate_hz, 1, BUFFER_US)
                };
                if status >= 0 {
                    self.format =
                        PcmFormat { sample_rate_hz: rate_hz, channels: channels as usize };
                    self.encoding = encoding;
                    // SAFETY: the handle is open.
                    return api.check_status(unsafe { api.snd_pcm_start(self.pcm) });
                }
            }
        }
        self.api.check_status(status)
    }
}

impl Input for Microphone {
    fn get_format(&self) -> PcmFormat {
        self.format
    }

    fn read(&mut self, samples: &mut Vec<f32>) -> Result<bool> {
        let (api, pcm) = (&self.api, self.pcm);
        let frame_bytes = self.format.channels * self.encoding.sample_bytes();
        self.bytes.resize(READ_FRAMES * frame_bytes, 0);
        loop {
            // SAFETY: the handle is open, and the buffer holds this many frames.
            let read = unsafe { api.snd_pcm_readi(pcm, self.bytes.as_mut_ptr(), READ_FRAMES as _) };
            if read > 0 {
                self.encoding.decode(&self.bytes[..read as usize * frame_bytes], samples);
                return Ok(true);
            } else if read == 0 || read as c_int == -EAGAIN {
                // SAFETY: the handle is open. The next read reports any error again.
                let ready = unsafe { api.snd_pcm_wait(pcm, READ_TIMEOUT.as_millis() as c_int) };
                ensure!(ready != 0, "microphone read timed out: no samples for {READ_TIMEOUT:?}");
            } else {
                // SAFETY: the handle is open. This recovers only from an overrun or a suspend.
                api.check_status(unsafe { api.snd_pcm_recover(pcm, read as c_int, 1) })
                    .context("microphone capture failed")?;
                // SAFETY: the handle is open. It fails harmlessly if the stream has resumed.
                unsafe { api.snd_pcm_start(pcm) };
                warn_once_of_overrun(&mut self.has_warned_of_overrun);
            }
        }
    }
}

impl Drop for Microphone {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and is not used again.
        unsafe { self.api.snd_pcm_close(self.pcm) };
    }
}

impl Api {
    fn check_status(&self, status: c_int) -> Result<()> {
        if status < 0 {
            // SAFETY: ALSA returns a static string for any number.
            bail!("{}", unsafe { CStr::from_ptr(self.snd_strerror(status)) }.to_string_lossy());
        }
        Ok(())
    }

    /// Returns each input's label and id. The hints leak: this runs once per process.
    fn list_inputs(&self) -> Vec<(String, String)> {
        let (mut hints, mut inputs) = (ptr::null_mut(), Vec::new());
        // SAFETY: on success `hints` is null-terminated, and each value is null or a C string.
        unsafe {
            let get_hint = |hint: Pcm, id: &CStr| {
                let text = self.snd_device_name_get_hint(hint, id.as_ptr());
                (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
            };
            let is_listed = self.snd_device_name_hint(-1, c"pcm".as_ptr(), &mut hints) == 0;
            while is_listed && !(*hints).is_null() {
                let is_input =
                    get_hint(*hints, c"IOID").is_none_or(|direction| direction == "Input");
                if let Some(id) = get_hint(*hints, c"NAME").filter(|_| is_input) {
                    let name = get_hint(*hints, c"DESC").unwrap_or_default();
                    inputs.push((format!("{} ({id})", name.replace('\n', ", ")), id));
                }
                hints = hints.add(1);
            }
        }
        inputs
    }
}
