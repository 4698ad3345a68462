//! Turns a radio towards what was played, and away from what was skipped.

use serde::{Deserialize, Serialize};

use crate::math::{Direction, dot};

/// The key that a cosine similarity of 1 to the latest track adds or subtracts.
const GAIN: f32 = 3.0;
/// Each feedback scales the earlier ones by this.
const DECAY: f32 = 0.9;
/// From this many consecutive skips, each also scales the earlier plays by [`SKIP_RUN_DECAY`].
const SKIP_RUN_LEN: usize = 3;
const SKIP_RUN_DECAY: f32 = 0.5;
/// The largest length of the sum of the played tracks' factors, without and with any other feedback. The plays
/// of a user who never skips say little, and would confine the radio to its first style.
const MAX_PLAYED_LENGTHS: [f32; 2] = [0.1, 5.0];

/// What the user did with a radio's track.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Feedback {
    /// Records a play.
    Played,
    /// Records a skip.
    Skipped,
    /// Rates it as a favourite.
    Favourite,
    /// Bans it.
    Ban,
}

/// `feedback` has each track's item factors, the oldest first. `None` if there is none.
pub(super) fn compute_steering(feedback: &[(Vec<f32>, Feedback)]) -> Option<Direction> {
    let mut played = vec![0.0; feedback.first()?.0.len()];
    let (mut skipped, mut run_len) = (played.clone(), 0);
    for (factors, feedback) in feedback {
        let (play_weight, skip_weight) = match feedback {
            Feedback::Played => (1.0, 0.0),
            Feedback::Favourite => (2.0, 0.0),
            Feedback::Skipped | Feedback::Ban => (0.0, 1.0),
        };
        run_len = if skip_weight > 0.0 { run_len + 1 } else { 0 };
        let play_decay = DECAY * if run_len >= SKIP_RUN_LEN { SKIP_RUN_DECAY } else { 1.0 };
        for ((played, skipped), factor) in played.iter_mut().zip(&mut skipped).zip(factors) {
            *played = play_decay * *played + play_weight * factor;
            *skipped = DECAY * *skipped + skip_weight * factor;
        }
    }
    let max_length =
        MAX_PLAYED_LENGTHS[usize::from(feedback.iter().any(|(_, it)| *it != Feedback::Played))];
    let play_scale = (max_length / dot(&played, &played).sqrt()).min(1.0);
    let weights = played.iter().zip(skipped).map(|(p, skipped)| GAIN * (play_scale * p - skipped));
    Some(Direction { weights: weights.collect(), bias: 0.0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compute_affinity_after(play_count: usize, skip_count: usize) -> f32 {
        let mut feedback = vec![(vec![1.0], Feedback::Played); play_count];
        feedback.extend(vec![(vec![1.0], Feedback::Skipped); skip_count]);
        compute_steering(&feedback).unwrap().compute_affinity(&[1.0])
    }

    #[test]
    fn few_skips_outweigh_many_plays_and_one_does_not() {
        assert!(compute_affinity_after(40, 1) > 0.0);
        assert!(compute_affinity_after(40, 4) < 0.0);
    }

    #[test]
    fn plays_without_skips_have_a_small_effect() {
        assert!((compute_affinity_after(40, 0) - 0.3).abs() < 1e-4);
    }
}
