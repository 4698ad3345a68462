//! Lays 4Q and HetRec out as the trainer's inputs, with a config file for each comparison.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;
use tunewhen::Bundle;
use tunewhen::internal::CONTEXT_KEYWORDS;

use crate::io::embeddings::Embeddings;
use crate::pipeline::config::Config;
use crate::pipeline::dataset::{Pairs, Summary, write_splits};
use crate::public_data::{ArtistTags, DataDirectory, FourQ, HetRec};

use crate::io::files::write_bytes;
use crate::io::table::write_csv;

const MIN_PAIRS_PER_CONTEXT: usize = 60;
const CONFIGS: [(&str, &str); 3] = [
    ("audio-moods.toml", include_str!("../../studies/audio-moods.toml")),
    ("listening-moods.toml", include_str!("../../studies/listening-moods.toml")),
    ("fusion.toml", include_str!("../../studies/fusion.toml")),
];

/// Writes 4Q and HetRec in the trainer's input formats, with a configuration for each comparison.
pub fn write_study(data: &DataDirectory, directory: &Path) -> Result<()> {
    let (four_q, hetrec) =
        (FourQ::read(data)?, HetRec::read(data, &Bundle::embedded()?.manifest.tags.names)?);
    let plays = hetrec.listeners.iter().enumerate().flat_map(|(user, hetrec_user)| {
        hetrec_user
            .plays
            .iter()
            .map(move |(artist, count)| [user.to_string(), artist.to_string(), count.to_string()])
    });
    write_csv(&directory.join("plays.tsv"), &["user", "song", "count"], plays)?;
    write_clips(&four_q, &hetrec, &data.list_emotify_clips()?, directory)?;
    write_contexts(&hetrec, directory)?;
    for (name, text) in CONFIGS {
        write_bytes(&directory.join(name), text)?;
        println!("{}", directory.join(name).display());
    }
    Ok(())
}

/// HetRec counts plays by artist, so each clip's `listened_as` is its artist id. The `unlabelled_paths`
/// calibrate quantisation, so that 4Q is used only for evaluation.
fn write_clips(
    four_q: &FourQ,
    hetrec: &HetRec,
    unlabelled_paths: &[PathBuf],
    directory: &Path,
) -> Result<()> {
    let mut user_counts: HashMap<u32, usize> = HashMap::new();
    hetrec
        .listeners
        .iter()
        .flat_map(|hetrec_user| &hetrec_user.plays)
        .for_each(|(artist, _)| *user_counts.entry(*artist).or_default() += 1);
    let find_artist_id = |name: &String| {
        let matching_artists = user_counts
            .iter()
            .filter(|(id, _)| !name.is_empty() && hetrec.artist_names.get(id) == Some(name));
        matching_artists
            .max_by_key(|&(id, user_count)| (user_count, id))
            .map(|(id, _)| id.to_string())
    };
    let create_track_row = |clip: usize| {
        let ([artist, title], path) =
            (four_q.names[clip].clone(), std::path::absolute(&four_q.paths[clip])?);
        Ok([
            format!("clip {clip}"),
            artist,
            title,
            path.display().to_string(),
            find_artist_id(&four_q.artists[clip]).unwrap_or_default(),
        ])
    };
    let create_unlabelled_row = |(number, path): (usize, &PathBuf)| {
        let path = std::path::absolute(path)?.display().to_string();
        Ok([format!("unlabelled {number}"), String::new(), String::new(), path, String::new()])
    };
    let tracks = (0..four_q.paths.len())
        .map(create_track_row)
        .chain(unlabelled_paths.iter().enumerate().map(create_unlabelled_row));
    let tracks = tracks.collect::<Result<Vec<_>>>()?;
    write_csv(
        &directory.join("tracks.csv"),
        &["song_id", "artist", "title", "path", "listened_as"],
        tracks,
    )?;
    let labels = four_q
        .names
        .iter()
        .zip(&four_q.moods)
        .map(|([artist, title], moods)| [artist.clone(), title.clone(), moods.join("; ")]);
    write_csv(&directory.join("moods.csv"), &["artist", "title", "moods"], labels)
}

/// A listener's own tags give an artist its contexts. In place of audio, an artist has the other
/// tags that the training set's listeners, and those with no contexts, gave it.
fn write_contexts(hetrec: &HetRec, directory: &Path) -> Result<()> {
    let single_context_pairs =
        hetrec.listeners.iter().enumerate().flat_map(|(user, hetrec_user)| {
            hetrec_user
                .contexts
                .iter()
                .filter(|(_, contexts)| contexts.len() == 1)
                .filter_map(move |(artist, contexts)| Some((user, *artist, *contexts.first()?)))
        });
    let is_common = |&context: &usize| {
        single_context_pairs.clone().filter(|pair| pair.2 == context).count()
            >= MIN_PAIRS_PER_CONTEXT
    };
    let common_contexts: Vec<usize> = (0..CONTEXT_KEYWORDS.len()).filter(is_common).collect();
    let mut pairs = Pairs::new(
        &common_contexts
            .iter()
            .map(|&context| CONTEXT_KEYWORDS[context].0.into())
            .collect::<Vec<_>>(),
    )?;
    for (user, artist, context) in single_context_pairs {
        common_contexts
            .binary_search(&context)
            .into_iter()
            .for_each(|label| pairs.add_pair(&user.to_string(), &artist.to_string(), [label]));
    }
    let Config { dataset, seed, .. } = Config::parse(CONFIGS[2].1, directory)?;
    let splits = pairs.into_splits(&dataset, seed, &mut Summary::default())?;
    write_splits(&splits, &directory.join("pairs"))?;

    let held_out_users: BTreeSet<&String> =
        splits[1..].iter().flat_map(|split| &split.rows).map(|pair| &pair.user).collect();
    let training_users = hetrec
        .listeners
        .iter()
        .enumerate()
        .filter(|(user, _)| !held_out_users.contains(&user.to_string()));
    let tags = ArtistTags::count(
        &training_users.map(|(_, hetrec_user)| hetrec_user).collect::<Vec<_>>(),
        hetrec.vocabulary_len,
    );
    let features = splits.iter().flat_map(|split| &split.rows).filter_map(|pair| {
        Some((pair.song.clone(), tags.features(pair.song.parse().ok()?, None)?))
    });
    features.collect::<Embeddings>().write_csv(&directory.join("artist_tags.csv"), "song_id")
}
