use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Context, Result};
use tunewhen::internal::find_contexts;

use super::sets::HETREC;
use super::{DataDirectory, TrackName, read_text};

/// 1,892 Last.fm listeners, with their plays and their own tags, by artist (Cantador et al. 2011).
pub(crate) struct HetRec {
    pub listeners: Vec<HetRecUser>,
    /// Keyed by artist id, and normalised as in [`TrackName`].
    pub artist_names: HashMap<u32, String>,
    pub vocabulary_len: usize,
}

#[derive(Default)]
pub(crate) struct HetRecUser {
    pub plays: Vec<(u32, f32)>,
    /// `(artist id, vocabulary index of a tag)`. Context keywords are excluded.
    pub tags: Vec<(u32, usize)>,
    /// The contexts that their tags name, by artist.
    pub contexts: BTreeMap<u32, BTreeSet<usize>>,
}

impl HetRec {
    pub(crate) fn read(data: &DataDirectory, vocabulary: &[String]) -> Result<Self> {
        let directory = data.fetch_source(&HETREC)?;
        let names = |file: &str| -> Result<HashMap<u32, String>> {
            let text = read_text(&directory.join(file))?;
            let named = |line: &str| {
                let mut fields = line.split('\t');
                Some((fields.next()?.parse().ok()?, fields.next()?.trim().to_lowercase()))
            };
            parse_rows(file, &text, named)
        };
        let triples = |file: &str| -> Result<Vec<[u32; 3]>> {
            parse_rows(file, &read_text(&directory.join(file))?, |line| {
                let mut numbers = line.split('\t').map(|field| field.trim().parse().ok());
                Some([numbers.next()??, numbers.next()??, numbers.next()??])
            })
        };
        let meaning = |(id, tag): (u32, String)| {
            (id, (find_contexts(&tag), vocabulary.iter().position(|word| *word == tag)))
        };
        let meanings: HashMap<u32, _> = names("tags.dat")?.into_iter().map(meaning).collect();

        let mut listeners: BTreeMap<u32, HetRecUser> = BTreeMap::new();
        for [user, artist, plays] in triples("user_artists.dat")? {
            listeners.entry(user).or_default().plays.push((artist, plays as f32));
        }
        for [user, artist, tag] in triples("user_taggedartists.dat")? {
            let (listener, (contexts, word)) = (
                listeners.entry(user).or_default(),
                meanings.get(&tag).with_context(|| {
                    format!("tag id {tag} of user_taggedartists.dat must be in tags.dat")
                })?,
            );
            if contexts.is_empty() {
                listener.tags.extend(word.map(|word| (artist, word)));
            } else {
                listener.contexts.entry(artist).or_default().extend(contexts);
            }
        }
        let artist_names = names("artists.dat")?
            .into_iter()
            .map(|(id, name)| (id, TrackName::new(&name, "").artist));
        Ok(Self {
            listeners: listeners.into_values().collect(),
            artist_names: artist_names.collect(),
            vocabulary_len: vocabulary.len(),
        })
    }
}

fn parse_rows<T, C: FromIterator<T>>(
    file: &str,
    text: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<C> {
    let lines = text.lines().zip(1..).skip(1);
    lines
        .map(|(line, number)| parse(line).with_context(|| format!("{file}, line {number}")))
        .collect()
}
