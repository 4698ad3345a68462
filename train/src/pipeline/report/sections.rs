//! Tables and plots that the context and mood sections share.

use anyhow::Result;
use tunewhen_report::{Bar, Page, Plot, Series};

use crate::pipeline::metrics::{Estimate, ScoredPair, bootstrap};
use crate::pipeline::results::{Epoch, InputKind, ModelResult};

/// The contents of `summary.json`.
pub(crate) type Summary = serde_json::Map<String, serde_json::Value>;

/// A metric for each model, and its gain over the best audio-only and listening-only models. The
/// bootstrap resamples users, or artists for moods.
pub(crate) fn add_model_comparison(
    page: &mut Page,
    models: &[ModelResult],
    metric: (&str, fn(&[&ScoredPair]) -> f64),
) -> Result<Summary> {
    let groups: Vec<_> = models.iter().map(|model| model.test.group_by(|row| &row.user)).collect();
    let values = |resampled: &[usize]| {
        groups
            .iter()
            .map(|groups| {
                metric.1(
                    &resampled
                        .iter()
                        .flat_map(|&group| groups[group].iter().copied())
                        .collect::<Vec<_>>(),
                )
            })
            .collect::<Vec<_>>()
    };
    let point_estimates = values(&(0..groups[0].len()).collect::<Vec<_>>());
    let find_best_model = |reads: InputKind| {
        (0..models.len())
            .filter(|&index| models[index].reads == reads)
            .max_by(|&a, &b| point_estimates[a].total_cmp(&point_estimates[b]))
    };
    let list_baselines = |index: usize| match models[index].reads {
        InputKind::Audio => Vec::new(),
        InputKind::Listening => Vec::from_iter(find_best_model(InputKind::Audio)),
        _ => [InputKind::Audio, InputKind::Listening]
            .into_iter()
            .filter_map(find_best_model)
            .collect(),
    };
    let comparisons: Vec<(usize, usize)> = (0..models.len())
        .flat_map(|index| list_baselines(index).into_iter().map(move |baseline| (index, baseline)))
        .collect();
    let estimates = bootstrap(groups[0].len(), |resampled| {
        let values = values(resampled);
        values
            .iter()
            .copied()
            .chain(comparisons.iter().map(|&(index, baseline)| values[index] - values[baseline]))
            .collect()
    });
    let names = models.iter().map(|model| model.name.clone());
    let names = names.chain(comparisons.iter().map(|&(index, baseline)| {
        format!("{} less {}", models[index].name, models[baseline].name)
    }));
    let named_estimates: Vec<(String, Estimate)> = names.zip(estimates).collect();
    let create_bar = |(label, estimate): &(String, Estimate)| Bar {
        label: label.clone(),
        value: estimate.value,
        interval: Some(estimate.interval),
    };
    page.figure(
        &format!("{}, for each model", metric.0),
        Plot::bars(
            metric.0,
            &named_estimates[..models.len()].iter().map(create_bar).collect::<Vec<_>>(),
        )?,
    );
    page.table(
        &["", metric.0],
        named_estimates.iter().map(|(name, estimate)| vec![name.clone(), estimate.to_string()]),
    );
    named_estimates
        .iter()
        .for_each(|(name, estimate)| eprintln!("{name}: {} {estimate}", metric.0));
    named_estimates
        .into_iter()
        .map(|(name, estimate)| Ok((name, serde_json::to_value(estimate)?)))
        .collect()
}

pub(crate) fn add_learning_curves(page: &mut Page, models: &[ModelResult]) -> Result<()> {
    let create_series = |model: &ModelResult| {
        let points = (1u16..)
            .map(f64::from)
            .zip(model.history.epochs.iter().map(|&Epoch { validation_ap, .. }| validation_ap));
        Series {
            label: format!("{} (kept epoch {})", model.name, model.history.best_epoch + 1),
            points: points.collect(),
        }
    };
    page.figure(
        "Learning, on the validation set",
        Plot::lines(["epoch", "macro AP"], &models.iter().map(create_series).collect::<Vec<_>>())?,
    );
    Ok(())
}

/// Element `n` of `counts` is the frequency of the value `n`.
pub(crate) fn add_histogram(
    page: &mut Page,
    caption: &str,
    axis: &str,
    counts: &[usize],
) -> Result<()> {
    let bars = counts.iter().enumerate().skip_while(|&(_, &count)| count == 0);
    let bars: Vec<Bar> = bars
        .map(|(n, &count)| Bar { label: n.to_string(), value: count as f64, interval: None })
        .collect();
    if !bars.is_empty() {
        page.figure(caption, Plot::bars(axis, &bars)?);
    }
    Ok(())
}

pub(crate) fn format_row(
    name: &str,
    cells: impl IntoIterator<Item = impl ToString>,
) -> Vec<String> {
    [name.to_owned()].into_iter().chain(cells.into_iter().map(|cell| cell.to_string())).collect()
}
