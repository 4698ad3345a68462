//! Each stage on one thread. The audio is synthetic; `cargo xtask bench` times real music.

use std::io::Cursor;

use criterion::{Criterion, criterion_group, criterion_main};
use tunewhen::internal::{FrontEnd, MelSpectrogram, Network, read_windows};
use tunewhen::{Bundle, Coverage, Kernel, Options, PcmFormat, Tagger};
use tunewhen_tests::{FixtureDirectory, get_sample_path};

fn generate_noise(len: usize) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..len).map(|_| random.f32() - 0.5).collect()
}

fn bench_load(criterion: &mut Criterion) {
    criterion.bench_function("load", |bencher| bencher.iter(|| Tagger::new().unwrap()));
}

/// A track of 210 s in each format.
fn bench_files(criterion: &mut Criterion) {
    let (directory, tagger) = (FixtureDirectory::default(), Tagger::new().unwrap());
    let manifest = tagger.manifest();
    let track =
        directory.encode("a.wav", &[&get_sample_path("floor")], "-af aloop=13:661500 -ac 2");
    for (name, options) in [
        ("a.mp3", "-b:a 256k"),
        ("aac.m4a", "-aac_coder fast -b:a 256k"),
        ("alac.m4a", "-c:a alac"),
        ("a.flac", ""),
        ("a.ogg", "-c:a libvorbis -q:a 6"),
        ("a.opus", "-c:a libopus -b:a 128k"),
        ("a.aiff", ""),
    ] {
        let bytes = std::fs::read(directory.encode(name, &[&track], options)).unwrap();
        let mut group = criterion.benchmark_group(name);
        group.sample_size(10).bench_function("file-to-mels", |bencher| {
            let (settings, excerpts) = (&manifest.front_end, Some(manifest.excerpts));
            bencher.iter(|| {
                read_windows(Cursor::new(&bytes), settings, excerpts, &mut |_| Ok(())).unwrap()
            });
        });
        for (name, coverage) in [("tag", Coverage::Excerpts), ("tag-whole", Coverage::Whole)] {
            let options = Options { coverage, ..Options::default() };
            group.bench_function(name, |bencher| {
                bencher.iter(|| tagger.tag_bytes(&bytes, options).unwrap())
            });
        }
    }
}

/// One window.
fn bench_front_end(criterion: &mut Criterion) {
    let settings = Bundle::embedded().unwrap().manifest.front_end;
    let mut mel = MelSpectrogram::new(&settings.mel).unwrap();
    let samples = generate_noise((settings.window_frames + 1) * settings.mel.hop);
    criterion.bench_function("mel", |bencher| bencher.iter(|| mel.compute(&samples, 1.0).unwrap()));
    for (sample_rate_hz, channels) in [(16_000, 1), (44_100, 2), (48_000, 2), (192_000, 2)] {
        let mut front_end =
            FrontEnd::new(&settings, PcmFormat { sample_rate_hz, channels }).unwrap();
        let pcm =
            generate_noise((settings.window_s() * f64::from(sample_rate_hz)) as usize * channels);
        criterion.bench_function(&format!("front-end/{sample_rate_hz}x{channels}"), |bencher| {
            bencher.iter(|| front_end.push(&pcm, &mut |_| Ok(())).unwrap());
        });
    }
}

fn bench_network(criterion: &mut Criterion) {
    let graph = Bundle::embedded().unwrap().weights.audio;
    let (input, mut group) =
        (generate_noise(graph.inputs[0].len()), criterion.benchmark_group("network"));
    for kernel in Kernel::available() {
        let network = Network::new(&graph, kernel).unwrap();
        group.sample_size(20).bench_function(kernel.name(), |bencher| {
            bencher.iter(|| network.run(&[&input]).unwrap());
        });
    }
}

fn bench_scores(criterion: &mut Criterion) {
    let tagger = Tagger::new().unwrap();
    let embedding = generate_noise(tagger.manifest().embedding_size);
    criterion
        .bench_function("scores", |bencher| bencher.iter(|| tagger.score(&embedding).unwrap()));
}

criterion_group!(stages, bench_load, bench_files, bench_front_end, bench_network, bench_scores);
criterion_main!(stages);
