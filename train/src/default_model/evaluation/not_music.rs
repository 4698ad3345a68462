//! The not-music rejection rate of each data set.

use anyhow::Result;
use tunewhen::internal::Network;
use tunewhen::{Bundle, Kernel, Tagger};

use crate::default_model::augmentation::{
    ClipFeatures, extract_clip_features, list_held_out_sources,
};
use crate::default_model::heads::NotMusicClassifier;
use crate::public_data::DataDirectory;
use crate::stats::mean_row;

pub(crate) fn evaluate_not_music(
    data: &DataDirectory,
    bundle: &Bundle,
    tagger: &Tagger,
    trained_on: &[ClipFeatures],
) -> Result<()> {
    let Some(graph) = &bundle.weights.not_music else { return Ok(()) };
    print_rejections_by_set("held out", trained_on, &NotMusicClassifier::fit(trained_on)?.held_out);

    let (network, sources) = (Network::new(graph, Kernel::best())?, list_held_out_sources(data)?);
    let is_rejected = |windows: &[Vec<f32>]| {
        anyhow::Ok(network.run(&[&mean_row(windows)])?.iter().any(|&logit| logit > 0.0))
    };
    let clips = extract_clip_features(&sources, tagger)?;
    let rejected =
        clips.iter().map(|clip| Ok([is_rejected(&clip.clean)?, is_rejected(&clip.reverberant)?]));
    print_rejections_by_set("not trained on", &clips, &rejected.collect::<Result<Vec<_>>>()?);
    Ok(())
}

fn print_rejections_by_set(role: &str, clips: &[ClipFeatures], rejected: &[[bool; 2]]) {
    let mut rejected = rejected.iter();
    for set in clips.chunk_by(|a, b| a.source.set == b.source.set) {
        let (source, mut counts) = (set[0].source, [0, 0]);
        for both in rejected.by_ref().take(set.len()) {
            (0..2).for_each(|side| counts[side] += usize::from(both[side]));
        }
        let (name, kind, [clean, reverberant]) = (source.set, source.kind, counts);
        println!(
            "| Not music: {name} ({kind:?}, {role}) | {clean} of {}; in a room {reverberant} |",
            set.len()
        );
    }
}
