//! Mood consistency ratios of users, correlation and linear regression.

use std::collections::HashMap;

use crate::als::Feedback;
use crate::io::labelled::LabelTable;
use crate::pipeline::catalogue::Catalogue;
use crate::stats::{mean, mean_row};

const TOP_MOODS: usize = 25;

/// Element `n` is the mean fraction of a user's plays that have their `n + 1`th commonest mood. Only
/// labelled tracks count. Tracks that share an id in the plays share its plays equally.
pub(crate) fn compute_consistency_ratios(
    truth: &LabelTable,
    plays: &Feedback,
    catalogue: &Catalogue,
) -> Vec<f64> {
    let mut tracks: HashMap<usize, Vec<Vec<f32>>> = HashMap::new();
    for pair in &truth.rows {
        if let Some(song) = plays.songs.get_index_of(catalogue.get_listening_id(&pair.song)) {
            tracks
                .entry(song)
                .or_default()
                .push(pair.values.iter().map(|&value| value as f32).collect());
        }
    }
    let moods: HashMap<usize, Vec<f32>> =
        tracks.into_iter().map(|(song, rows)| (song, mean_row(&rows))).collect();
    let (mut sums, mut user_count) = (vec![0.0; truth.labels.len().min(TOP_MOODS)], 0.0);
    for user in 0..plays.users.len() {
        let (mut counts, mut total_plays) = (vec![0.0; truth.labels.len()], 0.0);
        for (mood_fractions, count) in plays
            .by_user
            .row(user)
            .iter()
            .filter_map(|&(song, count)| Some((moods.get(&(song as usize))?, count)))
        {
            counts
                .iter_mut()
                .zip(mood_fractions)
                .for_each(|(sum, mood_fractions)| *sum += mood_fractions * count);
            total_plays += count;
        }
        if total_plays > 0.0 {
            counts.sort_by(|a: &f32, b| b.total_cmp(a));
            sums.iter_mut()
                .zip(counts)
                .for_each(|(sum, count)| *sum += f64::from(count / total_plays));
            user_count += 1.0;
        }
    }
    sums.into_iter().map(|sum: f64| sum / user_count).filter(|ratio| ratio.is_finite()).collect()
}

/// Means, and sums of squares and of products about them, of the points that are finite.
struct PairedMoments {
    count: f64,
    means: (f64, f64),
    xx: f64,
    xy: f64,
    yy: f64,
}

impl PairedMoments {
    fn from_points(points: impl Iterator<Item = (f64, f64)>) -> Self {
        let points: Vec<_> = points.filter(|(x, y)| x.is_finite() && y.is_finite()).collect();
        let means = (mean(points.iter().map(|p| p.0)), mean(points.iter().map(|p| p.1)));
        let sum = |term: fn(f64, f64) -> f64| {
            points.iter().map(|(x, y)| term(x - means.0, y - means.1)).sum()
        };
        Self {
            count: points.len() as f64,
            means,
            xx: sum(|x, _| x * x),
            xy: sum(|x, y| x * y),
            yy: sum(|_, y| y * y),
        }
    }
}

/// Pearson's correlation coefficient.
pub(crate) fn compute_correlation(xs: &[f64], ys: &[f64]) -> f64 {
    let PairedMoments { xx, xy, yy, .. } =
        PairedMoments::from_points(xs.iter().copied().zip(ys.iter().copied()));
    xy / (xx * yy).sqrt()
}

/// The least-squares line: for any x, its value and the half width of its 95% band.
pub(crate) fn fit_regression_line(points: &[(f64, f64)]) -> impl Fn(f64) -> (f64, f64) + use<> {
    let PairedMoments { count, means, xx, xy, yy } =
        PairedMoments::from_points(points.iter().copied());
    let (slope, degrees_of_freedom) = (xy / xx, count - 2.0);
    let variance = (yy - slope * xy).max(0.0) / degrees_of_freedom;
    // Student's t, to within 2% from 4 degrees of freedom.
    let t = 1.96 + 2.37 / degrees_of_freedom + 2.82 / (degrees_of_freedom * degrees_of_freedom);
    move |x| {
        (
            means.1 + slope * (x - means.0),
            t * (variance * (1.0 / count + (x - means.0).powi(2) / xx)).sqrt(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::io::labelled::Pair;

    #[test]
    fn ratios_weigh_plays_and_average_over_users() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "u\ta\t3\nu\tb\t1\nu\tunlabelled\t9\nv\tb\t2\nw\tunlabelled\t1")
            .unwrap();
        let pair = |song: &str, values: [f64; 2]| Pair {
            song: song.into(),
            user: song.into(),
            values: values.into(),
        };
        let truth = LabelTable {
            labels: vec!["x".into(), "y".into()],
            rows: vec![pair("a", [1.0, 1.0]), pair("b", [0.0, 1.0])],
        };
        let catalogue = Catalogue { tracks: Default::default(), metadata_hash: 0 };
        assert_eq!(
            compute_consistency_ratios(
                &truth,
                &Feedback::read_plays(file.path(), 1.0).unwrap(),
                &catalogue
            ),
            [1.0, 0.375]
        );
    }

    #[test]
    fn line_and_correlation_match_a_worked_example() {
        let (xs, ys) =
            ([1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0], [1.0, 3.0, 2.0, 5.0, 4.0, 6.0, f64::NAN]);
        assert!((compute_correlation(&xs, &ys) - 15.5 / 17.5).abs() < 1e-12);
        // The residual variance is 0.943, and t is 2.776.
        let (value, half_width) =
            fit_regression_line(&xs.into_iter().zip(ys).collect::<Vec<_>>())(3.5);
        assert!(value == 3.5 && (half_width / 1.1004 - 1.0).abs() < 0.02, "{half_width}");
    }
}
