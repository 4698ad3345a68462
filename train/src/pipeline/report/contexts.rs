//! The context paper's tables 1 to 6, and its figures 1 and 2.

use std::collections::BTreeSet;

use anyhow::Result;
use tunewhen_report::Page;

use super::sections::{
    Summary, add_histogram, add_learning_curves, add_model_comparison, format_row,
};
use crate::io::labelled::{LabelTable, Pair};
use crate::pipeline::dataset::{Dataset, SPLIT_NAMES, Step};
use crate::pipeline::metrics::{
    LabelMetrics, Scored, UserMetrics, bootstrap, compute_label_metrics, macro_auc,
};
use crate::pipeline::results::ModelResult;

const THRESHOLD: f64 = 0.5;

pub(crate) fn add_dataset_section(
    page: &mut Page,
    dataset: &Dataset,
    unreadable_pairs: usize,
) -> Result<()> {
    page.heading("Contexts: the data set");
    let format_step = |Step { description, unit, dropped, remaining }: &Step| {
        format_row(description, [unit.clone(), dropped.to_string(), remaining.to_string()])
    };
    if !dataset.summary.steps.is_empty() {
        page.table(
            &["dropping", "counted in", "dropped", "left"],
            dataset.summary.steps.iter().map(format_step),
        );
    }
    let ids: [fn(&Pair) -> String; 2] = [|pair| pair.song.clone(), |pair| pair.user.clone()];
    let format_split_sizes = |(split, name): (&LabelTable, &str)| {
        let [songs, users] = ids.map(|id| split.rows.iter().map(id).collect::<BTreeSet<_>>().len());
        format_row(name, [split.rows.len(), songs, users])
    };
    let shared_id_row = format_row(
        "in more than one",
        [String::new()].into_iter().chain(ids.map(|id| dataset.count_shared_ids(id).to_string())),
    );
    page.table(
        &["set", "pairs", "tracks", "users"],
        dataset.splits.iter().zip(SPLIT_NAMES).map(format_split_sizes).chain([shared_id_row]),
    );
    if unreadable_pairs > 0 {
        page.paragraph(&format!("{unreadable_pairs} of these pairs have no audio or no user embedding, and no model saw them."));
    }
    add_histogram(
        page,
        "Contexts for each pair, before filtering",
        "pairs",
        &dataset.summary.contexts_per_pair,
    )?;
    add_histogram(
        page,
        "Contexts for each track, before filtering",
        "tracks",
        &dataset.summary.contexts_per_track,
    )
}

pub(crate) fn add_models_section(page: &mut Page, models: &[ModelResult]) -> Result<Summary> {
    page.heading("Contexts: does the listener help?");
    let summary = add_model_comparison(page, models, ("macro AUC", macro_auc))?;
    page.paragraph("On Deezer's playlists, Ibrahim et al. (2020) found an AUC of .62 from audio and .68 from audio and user, and an SO-SG F1 of .11 and .20. \
        A gain over their audio model may come from training on pairs and not on tracks, or from the user's habits alone. The models audio-per-pair and user-only show how much.");
    let format_user_metrics = |model: &ModelResult| {
        let users: Vec<_> = model
            .test
            .group_by(|row| &row.user)
            .iter()
            .map(|rows| UserMetrics::from_user_rows(rows))
            .collect();
        format_row(
            &model.name,
            bootstrap(users.len(), |resampled| {
                UserMetrics::mean(resampled.iter().map(|&user| users[user])).to_array().into()
            }),
        )
    };
    page.paragraph("Each user's satisfaction with the best label, over the contexts that they have. The paper's F1 was .216 from audio and .260 from audio and user.");
    page.table(
        &["", "accuracy", "recall", "precision", "F1"],
        models.iter().map(format_user_metrics),
    );
    add_learning_curves(page, models)?;

    page.heading("Contexts: each model and protocol");
    for ModelResult { name, test, .. } in models {
        let protocols = [
            (
                "MO-MG: several outputs, against all of a track's contexts",
                &test.merge_by_track(),
                Some(THRESHOLD),
            ),
            ("MO-SG: several outputs, against each user's context", test, Some(THRESHOLD)),
            ("SO-SG: the best output, against each user's context", test, None),
        ];
        for (protocol, scored, threshold) in protocols {
            page.collapsed_table(
                &format!("{name}, {protocol}"),
                &["", "AUC", "recall", "precision", "F1"],
                format_context_rows(scored, threshold),
            );
        }
    }
    Ok(summary)
}

fn format_context_rows(scored: &Scored, threshold: Option<f64>) -> Vec<Vec<String>> {
    let users = scored.group_by(|row| &row.user);
    let estimates = bootstrap(users.len(), |resampled| {
        let label_metrics = compute_label_metrics(
            &resampled.iter().flat_map(|&user| users[user].iter().copied()).collect::<Vec<_>>(),
            threshold,
        );
        label_metrics
            .iter()
            .chain([&LabelMetrics::mean(&label_metrics)])
            .flat_map(|metrics| metrics.to_array())
            .collect()
    });
    scored
        .labels
        .iter()
        .map(String::as_str)
        .chain(["average"])
        .zip(estimates.chunks(4))
        .map(|(label, cells)| format_row(label, cells))
        .collect()
}
