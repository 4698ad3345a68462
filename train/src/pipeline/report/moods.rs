//! The mood paper's tables 1 and 2, and its figures 1 to 7.

use std::collections::BTreeMap;

use anyhow::Result;
use tunewhen_report::{Bar, Page, Plot, Scatter, Series};

use super::sections::{
    Summary, add_histogram, add_learning_curves, add_model_comparison, format_row,
};
use crate::pipeline::config::Mlp;
use crate::pipeline::metrics::{bootstrap, compute_label_aps, macro_ap};
use crate::pipeline::moods::MatchCounts;
use crate::pipeline::moods::analysis::{compute_correlation, fit_regression_line};
use crate::pipeline::moods::clusters::find_exemplars;
use crate::pipeline::results::{InputKind, ModelResult, MoodResults};
use crate::stats::{self, mean};

const LISTED_MOODS: usize = 10;

pub(crate) fn add_mood_sections(page: &mut Page, results: &MoodResults) -> Result<Summary> {
    let MoodResults { truth, models, .. } = results;
    let counts: Vec<f64> = (0..truth.labels.len())
        .map(|label| truth.rows.iter().map(|row| row.values[label]).sum())
        .collect();
    add_dataset_section(page, results, &counts)?;

    page.heading("Moods: listening against audio");
    let summary = add_model_comparison(page, models, ("macro AP", macro_ap))?;
    let constant_predictions: Vec<_> = models[0]
        .test
        .rows
        .iter()
        .map(|row| crate::pipeline::metrics::ScoredPair {
            scores: vec![0.0; counts.len()],
            ..row.clone()
        })
        .collect();
    page.paragraph(&format!(
        "Giving all {} test tracks the same scores gets {:.3}. On 67,000 tracks with 188 moods, split at random, Korzeniowski et al. (2020) found .47 from the Taste Profile's plays, \
        .32 from a wider musicnn for MSD, .21 from musicnn for MTT and .16 from the short-chunk CNN.",
        constant_predictions.len(),
        macro_ap(&constant_predictions.iter().collect::<Vec<_>>())
    ));
    add_learning_curves(page, models)?;
    for ModelResult { name, trials, .. } in models.iter().filter(|model| !model.trials.is_empty()) {
        let format_trial_row = |(
            number,
            (Mlp { layers, units, learning_rate, dropout, weight_decay }, ap),
        ): (usize, &(Mlp, f64))| {
            format_row(
                &(number + 1).to_string(),
                [
                    layers.to_string(),
                    units.to_string(),
                    format!("{learning_rate:.1e}"),
                    dropout.to_string(),
                    format!("{weight_decay:.1e}"),
                    format!("{ap:.4}"),
                ],
            )
        };
        let header = [
            "trial",
            "layers",
            "units",
            "learning rate",
            "dropout",
            "weight decay",
            "validation AP",
        ];
        page.collapsed_table(
            &format!("The search for {name}"),
            &header,
            trials.iter().enumerate().map(format_trial_row),
        );
    }

    page.heading("Moods: one by one");
    let (aps, exemplars): (Vec<Vec<f64>>, _) = (
        models.iter().map(|model| compute_label_aps(&model.test.row_refs())).collect(),
        find_exemplars(truth),
    );
    add_ap_differences(page, results, &aps, &exemplars)?;
    let create_scatter = |(model, aps): (&ModelResult, &Vec<f64>)| {
        let points: Vec<(f64, f64)> = counts
            .iter()
            .copied()
            .zip(aps.iter().copied())
            .filter(|(_, ap)| ap.is_finite())
            .collect();
        Scatter {
            trend: Box::new(fit_regression_line(&points)),
            series: Series { label: model.name.clone(), points },
        }
    };
    let scatters: Vec<Scatter> = models.iter().zip(&aps).map(create_scatter).collect();
    page.figure(
        "Each mood's AP against its frequency, with regression lines and their 95% bands",
        Plot::scatters(["tracks with the mood", "AP"], &scatters)?,
    );
    page.paragraph("The correlation between models' results, over moods. The paper found .79 to .95 among audio models, and .45 to .66 between audio and listening.");
    let header = format_row("", models.iter().map(|model| &model.name));
    page.table(
        &header,
        models.iter().zip(&aps).map(|(model, model_aps)| {
            format_row(
                &model.name,
                aps.iter().map(|other| format!("{:.2}", compute_correlation(model_aps, other))),
            )
        }),
    );

    let mut clusters: BTreeMap<usize, Vec<&str>> = BTreeMap::new();
    exemplars
        .iter()
        .zip(&truth.labels)
        .for_each(|(&exemplar, label)| clusters.entry(exemplar).or_default().push(label));
    page.paragraph("Clusters of moods that go together on tracks, by affinity propagation:");
    page.table(
        &["exemplar", "moods"],
        clusters
            .iter()
            .map(|(&exemplar, members)| format_row(&truth.labels[exemplar], [members.join(", ")])),
    );
    Ok(summary)
}

fn add_dataset_section(
    page: &mut Page,
    MoodResults { matching, truth, consistency, .. }: &MoodResults,
    counts: &[f64],
) -> Result<()> {
    let MatchCounts { exact, fuzzy, wrong_length, unmatched } = matching;
    page.heading("Moods: the data set");
    page.paragraph(&format!(
        "{exact} tracks matched a labelled name exactly and {fuzzy} nearly; {wrong_length} matched but were of another length, and {unmatched} did not. \
        {} have all that the models read, and {} moods have enough of them.",
        truth.rows.len(),
        counts.len()
    ));
    let bars = counts.iter().zip(&truth.labels).map(|(&value, label)| Bar {
        label: label.clone(),
        value,
        interval: None,
    });
    page.figure(
        "The commonest and the rarest moods",
        Plot::bars("tracks", &keep_extremes(bars.collect()))?,
    );
    add_histogram(
        page,
        "Moods for each track",
        "tracks",
        &stats::compute_histogram(
            truth.rows.iter().map(|row| row.values.iter().sum::<f64>() as usize),
        ),
    )?;
    if !consistency.is_empty() {
        let series = Series {
            label: "mean over users".into(),
            points: (1u16..).map(f64::from).zip(consistency.iter().copied()).collect(),
        };
        let caption = "The consistency ratio: the share of a user's plays that have their nth commonest mood. The paper's first is .654";
        page.figure(caption, Plot::lines(["n", "share of plays"], &[series])?);
    }
    Ok(())
}

/// For each mood, the AP of the best listening model minus that of the best audio model.
fn add_ap_differences(
    page: &mut Page,
    MoodResults { truth, models, .. }: &MoodResults,
    aps: &[Vec<f64>],
    exemplars: &[usize],
) -> Result<()> {
    let compute_macro_ap =
        |index: usize| mean(aps[index].iter().copied().filter(|ap| ap.is_finite()));
    let find_best_model = |reads: InputKind| {
        (0..models.len())
            .filter(|&index| models[index].reads == reads)
            .max_by(|&a, &b| compute_macro_ap(a).total_cmp(&compute_macro_ap(b)))
    };
    let Some(baselines) = find_best_model(InputKind::Listening)
        .zip(find_best_model(InputKind::Audio))
        .map(|(one, other)| [&models[one], &models[other]])
    else {
        return Ok(());
    };
    let groups = baselines.map(|model| model.test.group_by(|row| &row.user));
    let ap_differences = bootstrap(groups[0].len(), |resampled| {
        let [listening, audio] = groups.each_ref().map(|groups| {
            compute_label_aps(
                &resampled
                    .iter()
                    .flat_map(|&group| groups[group].iter().copied())
                    .collect::<Vec<_>>(),
            )
        });
        listening.iter().zip(audio).map(|(listening, audio)| listening - audio).collect()
    });
    let labelled_differences = ap_differences
        .iter()
        .zip(&truth.labels)
        .zip(exemplars)
        .filter(|((difference, _), _)| difference.value.is_finite());
    let bars = labelled_differences.map(|((difference, label), &exemplar)| Bar {
        label: format!("{label} [{}]", truth.labels[exemplar]),
        value: difference.value,
        interval: Some(difference.interval),
    });
    let audio_win_count = ap_differences.iter().filter(|difference| difference.value < 0.0).count();
    let caption = format!(
        "The AP of {} less that of {}, with each mood's cluster. Audio is ahead on {audio_win_count} of {}; in the paper, on 20 of 188",
        baselines[0].name,
        baselines[1].name,
        ap_differences.len()
    );
    page.figure(&caption, Plot::bars("difference in AP", &keep_extremes(bars.collect()))?);
    Ok(())
}

fn keep_extremes(mut bars: Vec<Bar>) -> Vec<Bar> {
    bars.sort_by(|a, b| b.value.total_cmp(&a.value));
    if bars.len() > 2 * LISTED_MOODS {
        bars.drain(LISTED_MOODS..bars.len() - LISTED_MOODS);
    }
    bars
}
