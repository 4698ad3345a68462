//! Agreement with human labels. Cross-validation folds are grouped by artist.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Context, Result};
use tunewhen::{Bundle, Kernel, Options, Tagger};

use super::markdown::print_row;
use crate::default_model::augmentation::{ClipFeatures, Kind, compute_mean_embedding};
use crate::default_model::heads::{ContextModel, fit_moods, fit_reverb_correction};
use crate::default_model::user_model::UserModel;
use crate::io::audio;
use crate::io::files::map_paths;
use crate::public_data::{
    CONTEXTS, Counts, DataDirectory, FourQ, HetRec, TrackTags, count_contexts, read_playlists,
};
use crate::stats::{
    Rows, Softmax, Standardiser, argmax, auc, average_precision, cross_predict, extract_column,
    macro_f1, mean, mean_row, normalise_sum,
};

/// The number of random fold assignments that metrics are averaged over.
const SHUFFLES: u64 = 5;
/// scikit-learn's C of 0.01, at 810 clips.
const PROBE_PENALTY: f64 = 100.0 / 810.0;
/// An artist belongs to a context that has more than this fraction of their playlist entries.
const MIN_ARTIST_FRACTION: f32 = 0.1;
const MIN_CLIPS_PER_CONTEXT: usize = 10;

fn average_over_shuffles(measure: impl Fn(u64) -> Result<f64>) -> Result<f64> {
    Ok(mean((0..SHUFFLES).map(measure).collect::<Result<Vec<_>>>()?))
}

/// The macro F1 of a logistic probe on the embeddings.
pub(crate) fn compute_quadrant_f1(four_q: &FourQ, embeddings: &Rows) -> Result<f64> {
    average_over_shuffles(|seed| {
        let probabilities = cross_predict(&four_q.artists, seed, |fold| {
            let train = fold.train(embeddings);
            let (scaling, classes) = (Standardiser::fit(&train), fold.train(&four_q.quadrants));
            let probe = Softmax::fit(&scaling.apply(&train), &classes, 4, PROBE_PENALTY);
            Ok(probe.predict(&scaling.apply(&fold.test(embeddings))))
        })?;
        let predicted: Vec<usize> = probabilities.iter().map(|row| argmax(row)).collect();
        Ok(macro_f1(&predicted, &four_q.quadrants))
    })
}

/// Refits the mood head, calibration included, in each fold.
pub(crate) fn evaluate_moods(four_q: &FourQ, embeddings: &Rows) -> Result<()> {
    let names = four_q.common_moods();
    let truth = four_q.mood_matrix(&names);
    let predict = |seed| {
        cross_predict(&four_q.artists, seed, |fold| {
            let artists = fold.train(&four_q.artists);
            let head = fit_moods(&fold.train(embeddings), &fold.train(&truth), &artists)?;
            Ok(fold.test(embeddings).iter().map(|embedding| head.logits(embedding)).collect())
        })
    };
    let shuffles = (0..SHUFFLES).map(predict).collect::<Result<Vec<_>>>()?;
    let macro_mean = |metric: fn(&[f32], &[bool]) -> f64| {
        mean(shuffles.iter().flat_map(|scores| {
            let has = |mood: usize| truth.iter().map(|row| row[mood] > 0.0).collect::<Vec<_>>();
            (0..names.len()).map(move |mood| metric(&extract_column(scores, mood), &has(mood)))
        }))
    };
    print_row(&format!("Mood macro AP, {} moods", names.len()), macro_mean(average_precision));
    print_row("Mood macro AUC", macro_mean(auc));
    Ok(())
}

/// Calibrates the fusion graph anew in each fold, and runs it as a device would.
pub(crate) fn evaluate_contexts(
    data: &DataDirectory,
    bundle: &Bundle,
    four_q: &FourQ,
    embeddings: &Rows,
    clip_features: &[ClipFeatures],
) -> Result<()> {
    let labels = &bundle.manifest.contexts;
    let counts = count_contexts(data, &read_playlists(data)?)?;
    let vocabulary = &bundle.manifest.tags.names;
    let model = ContextModel::fit(counts.clone(), &TrackTags::read(data, vocabulary)?, four_q)?;
    let user = UserModel::fit_all(&HetRec::read(data, vocabulary)?)?.fit_user_branch();
    let tagger = audio::create_ungated_tagger(bundle.clone())?;
    let emotify = map_paths(&data.list_emotify_clips()?, |p| {
        audio::embed_file(&tagger, p, Options::default())
    })?;
    let (reverberant_count, top_three_count) = (AtomicU32::new(0), AtomicU32::new(0));
    let scores = cross_predict(&four_q.artists, 0, |fold| {
        let (reference, unseen) =
            ([fold.train(embeddings), emotify.clone()].concat(), fold.test(&four_q.artists));
        let music = clip_features.iter().filter(|clip| clip.source.kind == Kind::Music);
        let (test, train): (Vec<_>, Vec<_>) =
            music.partition(|clip| unseen.contains(&clip.source.group));
        let mut bundle = bundle.clone();
        let tags = fit_reverb_correction(&bundle.weights.tags, train.into_iter())?;
        bundle.weights.fusion = Some(model.build_fusion_graph(&tags, &reference, &user)?);
        let tagger = Tagger::with_bundle(bundle, Kernel::best())?;
        let score = |embedding: &Vec<f32>| Ok(tagger.score(embedding)?.contexts.values().to_vec());
        for clip in test {
            let (top, reverberant) = (
                argmax(&score(&compute_mean_embedding(&clip.clean))?),
                score(&compute_mean_embedding(&clip.reverberant))?,
            );
            let above = reverberant.iter().filter(|&&other| other > reverberant[top]).count();
            reverberant_count.fetch_add(1, Ordering::Relaxed);
            top_three_count.fetch_add((above < 3).into(), Ordering::Relaxed);
        }
        fold.test(embeddings).iter().map(score).collect::<Result<Vec<_>>>()
    })?;
    let share_kept =
        f64::from(top_three_count.into_inner()) / f64::from(reverberant_count.into_inner());
    print_row("Share whose first context is among the first three in a room", share_kept);

    for (context, named, quadrants) in [("workout", "Q2", 1..2), ("relax", "Q3 and Q4", 2..4)] {
        let index = labels.names.iter().position(|name| name == context).context(context)?;
        let truth: Vec<bool> = four_q.quadrants.iter().map(|q| quadrants.contains(q)).collect();
        print_row(
            &format!("AUC of {context} for {named}"),
            auc(&extract_column(&scores, index), &truth),
        );
    }
    let mut wins = [0u32; CONTEXTS];
    scores.iter().for_each(|row| wins[argmax(row)] += 1);
    let winners = wins.iter().filter(|&&count| count > 0).count();
    println!("| Contexts that come first on some clip | {winners} |");
    let share = |count: f64| count / scores.len() as f64;
    print_row("Largest share of first places", share(wins.into_iter().max().unwrap_or(0).into()));
    let unclear = scores.iter().filter(|row| row[argmax(row)] < labels.threshold).count();
    print_row("Share with no clear context", share(unclear as f64));
    compare_with_playlists(counts, &labels.names, four_q, &scores);
    Ok(())
}

/// Few 4Q clips are in the playlists themselves, so each takes its artist's contexts.
fn compare_with_playlists(counts: Counts, names: &[String], four_q: &FourQ, scores: &Rows) {
    let mut by_artist: BTreeMap<String, Vec<Vec<f32>>> = BTreeMap::new();
    for (name, counts) in counts {
        by_artist.entry(name.artist).or_default().push(normalise_sum(&counts));
    }
    let clips = four_q.artists.iter().zip(scores);
    let (shares, scores): (Vec<_>, Vec<_>) = clips
        .filter_map(|(artist, scores)| Some((mean_row(by_artist.get(artist)?), scores.clone())))
        .unzip();
    let mut aucs = Vec::new();
    for (index, name) in names.iter().enumerate() {
        let truth: Vec<bool> = shares.iter().map(|row| row[index] > MIN_ARTIST_FRACTION).collect();
        if truth.iter().filter(|&&belongs| belongs).count() >= MIN_CLIPS_PER_CONTEXT {
            aucs.push((name, auc(&extract_column(&scores, index), &truth)));
        }
    }
    let measure = format!("Context macro AUC against playlists, by artist, {} clips", scores.len());
    print_row(&measure, mean(aucs.iter().map(|&(_, auc)| auc)));
    let each: Vec<String> = aucs.iter().map(|(name, auc)| format!("{name} {auc:.2}")).collect();
    println!("| The same for each context | {} |", each.join(", "));
}
