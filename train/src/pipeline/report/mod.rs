//! One self-contained page with the papers' tables and plots.

mod contexts;
mod moods;
mod sections;

use anyhow::Result;
use tunewhen_report::{Page, Plot, Series};

use crate::io::files::{write_bytes, write_json};
use crate::pipeline::dataset::Dataset;
use crate::pipeline::listening::Listening;
use crate::pipeline::results::{Export, Results};
use crate::pipeline::run::Run;
use sections::Summary;

pub(crate) fn write_report(
    run: &Run,
    dataset: Option<&Dataset>,
    listening: Option<&Listening>,
    results: &Results,
) -> Result<()> {
    let (mut page, mut summary) = (Page::new("tunewhen training report"), Summary::new());
    page.paragraph(&format!(
        "Seed {}, on {}. Figures are for test sets. Intervals are 95%, from resampling them.",
        run.config.seed, results.device
    ));
    if let Some(dataset) = dataset {
        contexts::add_dataset_section(&mut page, dataset, results.unreadable_pairs)?;
    }
    if !results.contexts.is_empty() {
        summary.insert(
            "contexts".into(),
            contexts::add_models_section(&mut page, &results.contexts)?.into(),
        );
    }
    if let Some(moods) = &results.moods {
        summary.insert("moods".into(), moods::add_mood_sections(&mut page, moods)?.into());
    }
    if let Some(Listening { summary: als, .. }) = listening {
        page.heading("Listening factors");
        page.paragraph(&format!("{} users, {} songs and {} pairs, at rank {}. The {} users of the validation and test sets were folded in afterwards.", als.users, als.songs, als.pairs, run.config.als.rank, als.held_out_users));
        let points = (1u16..).map(f64::from).zip(als.sweeps.iter().map(|sweep| sweep.0)).collect();
        page.figure(
            "The loss of ALS",
            Plot::lines(["sweep", "loss"], &[Series { label: "loss".into(), points }])?,
        );
    }
    add_exports_section(&mut page, &results.exports);
    summary.insert("exports".into(), serde_json::to_value(&results.exports)?);
    write_json(&run.directory.join("summary.json"), &summary)?;
    write_bytes(&run.directory.join("report.html"), page.to_html())
}

fn add_exports_section(page: &mut Page, exports: &[Export]) {
    page.heading("Bundles");
    page.paragraph("Each runs in core, in int8, beside its float model in libtorch, on the validation and test sets together. \
        The last two columns are for a device that folds plays in: how much of the listening factors it can tell from audio, and the AUC that it then gets.");
    let format_export_row = |export: &Export| {
        let outcome = match (export.is_refused, export.is_fine_tuned) {
            (true, _) => "REFUSED",
            (_, true) => "after fine-tuning",
            _ => "exported",
        };
        let metrics = [
            Some(export.float_auc),
            Some(export.bundle_auc),
            Some(export.mean_score_gap),
            export.fold_in.map(|f| f.0),
            export.fold_in.map(|f| f.1),
        ];
        let cells =
            metrics.map(|metric| metric.map(|metric| format!("{metric:.4}")).unwrap_or_default());
        [export.name.clone(), outcome.into(), format!("{:.0}", export.bytes as f64 / 1e3)]
            .into_iter()
            .chain(cells)
            .collect()
    };
    page.table(
        &[
            "model",
            "",
            "kB",
            "float AUC",
            "bundle AUC",
            "mean score gap",
            "variance explained",
            "AUC, folded in",
        ],
        exports.iter().map(format_export_row),
    );
}
