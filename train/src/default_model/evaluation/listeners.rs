//! Whether a listener's embedding helps to predict their contexts, on HetRec's unseen listeners.

use std::collections::BTreeMap;

use anyhow::Result;
use tunewhen::Bundle;

use super::markdown::print_with_interval;
use crate::default_model::tag_features::build_tag_feature_graph;
use crate::default_model::user_model::{Classifier, Example, UserModel};
use crate::public_data::{CONTEXTS, DataDirectory, FourQ, HetRec, HetRecUser};
use crate::stats::{Rows, Standardiser, auc, cross_predict, mean, mean_row};

const MIN_EXAMPLES_PER_CONTEXT: usize = 20;
type View = fn(&Example) -> Vec<f32>;
const VIEWS: [(&str, View); 3] = [
    ("item only", |example| example.item.clone()),
    ("user only", |example| example.user.clone()),
    ("fused", |example| [&example.user[..], &example.item].concat()),
];

/// An example's true context, and each view's predicted probabilities.
type Scored = (usize, [Vec<f32>; 3]);

pub(crate) fn evaluate_user_embeddings(
    data: &DataDirectory,
    bundle: &Bundle,
    four_q: &FourQ,
    embeddings: &Rows,
) -> Result<()> {
    let hetrec = HetRec::read(data, &bundle.manifest.tags.names)?;
    let audio_tags = compute_artist_tag_features(bundle, four_q, embeddings);
    let listeners: Vec<&HetRecUser> = hetrec.listeners.iter().collect();
    let groups: Vec<String> = (0..listeners.len()).map(|index| index.to_string()).collect();
    let results = cross_predict(&groups, 0, |fold| {
        let model = UserModel::fit(&fold.train(&listeners), hetrec.vocabulary_len)?;
        let classifiers = VIEWS.map(|(_, view)| model.fit_classifier(view));
        let text_tag_scaling = &classifiers[0].scaling;
        // Rescale tags predicted from audio to the mean and deviation of user-written tags.
        let from_audio = |example: &Example| {
            let standard =
                audio_tags.get(hetrec.artist_names.get(&example.artist)?)?.iter().enumerate();
            let item = standard
                .map(|(tag, z)| text_tag_scaling.means[tag] + z * text_tag_scaling.deviations[tag])
                .collect();
            Some(score_example(&classifiers, &Example { item, ..example.clone() }))
        };
        let test = |listener: &HetRecUser| {
            let examples = model.create_examples(listener, false)?;
            let from_tags = examples.iter().map(|example| score_example(&classifiers, example));
            Ok([from_tags.collect::<Vec<_>>(), examples.iter().filter_map(from_audio).collect()])
        };
        fold.test(&listeners).into_iter().map(test).collect()
    })?;
    for (side, name) in ["artists' tags", "4Q's audio"].into_iter().enumerate() {
        let by_listener =
            results.iter().map(|sides| &sides[side][..]).filter(|scored| !scored.is_empty());
        print_aucs(name, &by_listener.collect::<Vec<_>>());
    }
    Ok(())
}

/// The standardised tag features that musicnn predicts, averaged over each 4Q artist's clips.
fn compute_artist_tag_features(
    bundle: &Bundle,
    four_q: &FourQ,
    embeddings: &Rows,
) -> BTreeMap<String, Vec<f32>> {
    let (_, _, features) = build_tag_feature_graph(&bundle.weights.tags, embeddings, &[]);
    let mut clips: BTreeMap<String, Vec<Vec<f32>>> = BTreeMap::new();
    for (artist, features) in
        four_q.artists.iter().zip(Standardiser::fit(&features).apply(&features))
    {
        clips.entry(artist.clone()).or_default().push(features);
    }
    clips.into_iter().map(|(artist, clips)| (artist, mean_row(&clips))).collect()
}

fn score_example(classifiers: &[Classifier; 3], example: &Example) -> Scored {
    let probabilities = |view: usize| {
        let Classifier { scaling, softmax } = &classifiers[view];
        softmax.predict(&scaling.apply(&[VIEWS[view].1(example)])).remove(0)
    };
    (example.context, [0, 1, 2].map(probabilities))
}

/// Intervals are 95%, from resampling listeners.
fn print_aucs(name: &str, by_listener: &[&[Scored]]) {
    let all: Vec<&Scored> = by_listener.iter().copied().flatten().collect();
    let count = |context: usize| all.iter().filter(|(truth, _)| *truth == context).count();
    let contexts: Vec<usize> =
        (0..CONTEXTS).filter(|&c| count(c) >= MIN_EXAMPLES_PER_CONTEXT).collect();
    let compute_aucs = |scored: &[&Scored]| {
        let [item, user, fused] = [0, 1, 2].map(|view| {
            let aucs = contexts.iter().map(|&context| {
                let (truth, probabilities): (Vec<bool>, Vec<f32>) =
                    scored.iter().map(|(t, c)| (*t == context, c[view][context])).unzip();
                auc(&probabilities, &truth)
            });
            mean(aucs.filter(|auc| auc.is_finite()))
        });
        [item, user, fused, fused - item.max(user)]
    };
    println!(
        "| HetRec from {name}: examples, listeners, contexts | {}, {}, {} |",
        all.len(),
        by_listener.len(),
        contexts.len()
    );
    let views = VIEWS.iter().map(|&(view, _)| view).chain(["fused less the better other"]);
    for (index, view) in views.enumerate() {
        print_with_interval(&format!("Its macro AUC, {view}"), by_listener, |listeners| {
            compute_aucs(&Vec::from_iter(listeners.iter().flat_map(|scored| scored.iter())))[index]
        });
    }
}
