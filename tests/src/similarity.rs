//! Compares the analyses of two files.

use std::path::Path;
use std::sync::LazyLock;

use tunewhen::{Analysis, Coverage, Options, Outcome, Tagger};

use crate::get_sample_path;

pub static TAGGER: LazyLock<Tagger> = LazyLock::new(|| Tagger::new().unwrap());

pub const EXCERPTS: Options = Options { coverage: Coverage::Excerpts, timeline: true, job: None };
pub const WHOLE: Options = Options { coverage: Coverage::Whole, timeline: true, job: None };

pub fn tag_file(path: &Path, options: Options) -> Analysis {
    TAGGER.tag_path(path, options).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// Returns the Euclidean distance of two embeddings, divided by that of the two sample tracks.
pub fn compute_relative_distance(a: &Outcome, b: &Outcome) -> f32 {
    fn compute_distance(a: &Outcome, b: &Outcome) -> f32 {
        let pairs = a.tagging().unwrap().embedding.iter().zip(&b.tagging().unwrap().embedding);
        pairs.map(|(a, b)| (a - b).powi(2)).sum::<f32>().sqrt()
    }
    static REFERENCE_DISTANCE: LazyLock<f32> = LazyLock::new(|| {
        compute_distance(
            &tag_file(&get_sample_path("floor"), WHOLE).outcome,
            &tag_file(&get_sample_path("lullaby"), WHOLE).outcome,
        )
    });
    compute_distance(a, b) / *REFERENCE_DISTANCE
}

pub fn assert_same_track(copy: &Path, original: &Path) {
    for options in [EXCERPTS, WHOLE] {
        let (actual, expected) = (tag_file(copy, options), tag_file(original, options));
        let label = format!("{} as {:?}", copy.display(), options.coverage);
        assert!(
            (actual.duration_s - expected.duration_s).abs() < 0.2,
            "{label}: {}",
            actual.duration_s
        );
        assert!(!actual.truncated, "{label}");
        assert_eq!(actual.timeline.len(), expected.timeline.len(), "{label}");
        // Comparing each window detects a seek to the wrong position.
        for (actual, expected) in actual.timeline.iter().zip(&expected.timeline) {
            let distance = compute_relative_distance(&actual.outcome, &expected.outcome);
            assert!(distance < 0.25, "{label} at {} s: {distance}", actual.start_s);
        }
        let distance = compute_relative_distance(&actual.outcome, &expected.outcome);
        assert!(distance < 0.08, "{label}: {distance}");
    }
}
