//! The text of a CUE sheet.

use crate::audio::Metadata;
use crate::audio::metadata::clean_tag_text;
use crate::{Error, Result};

const MAX_TRACKS: usize = 999;
const FRAMES_PER_S: u32 = 75;

pub(super) struct SheetFile {
    pub name: String,
    /// In order of time.
    pub tracks: Vec<SheetTrack>,
}

pub(super) struct SheetTrack {
    /// Counts the whole sheet's tracks, from 1.
    pub number: usize,
    pub start_s: f64,
    pub metadata: Metadata,
}

/// The audio files that it names. A track runs from its index 1 to the next track's.
pub(super) fn parse(text: &str) -> Result<Vec<SheetFile>> {
    let (mut files, mut album) = (Vec::<SheetFile>::new(), Metadata::default());
    // Each track's names, which can follow its index, and whether it is audio.
    let mut tracks: Vec<(Metadata, bool)> = Vec::new();
    let mut is_disc_image = false;
    for (line, number) in
        text.lines().zip(1..).flat_map(|(line, n)| line.split('\r').map(move |l| (l, n)))
    {
        let message = |message: &str| Error::Damaged(format!("line {number}: {message}"));
        let (command, rest) = split_first_word(line);
        let names = tracks.last_mut().map_or(&mut album, |(names, _)| names);
        match &*command {
            "TITLE" => names.title = clean_tag_text(unquote(rest)),
            "PERFORMER" => names.artist = clean_tag_text(unquote(rest)),
            "REM" if split_first_word(rest).0 == "GENRE" => {
                names.genre = clean_tag_text(unquote(split_first_word(rest).1))
            }
            "FILE" | "TRACK" if files.len().max(tracks.len()) >= MAX_TRACKS => {
                return Err(Error::Unsupported(format!("it has over {MAX_TRACKS} tracks")));
            }
            "FILE" => {
                let typed = rest.rsplit_once(char::is_whitespace).filter(|_| !rest.ends_with('"'));
                let (name, kind) = typed.unwrap_or((rest, ""));
                is_disc_image = ["BINARY", "MOTOROLA"].contains(&&*kind.to_uppercase());
                files.push(SheetFile { name: unquote(name.trim()).into(), tracks: Vec::new() });
            }
            "TRACK" => tracks.push((Metadata::default(), !rest.to_uppercase().contains("MODE"))),
            "INDEX" if split_first_word(rest).0.parse() == Ok(1u8) => {
                let start_s = parse_time_s(split_first_word(rest).1)
                    .ok_or_else(|| message("the time is not mm:ss:ff"))?;
                let file = files.last_mut().ok_or_else(|| message("an INDEX before any FILE"))?;
                let &(_, is_audio) =
                    tracks.last().ok_or_else(|| message("an INDEX before any TRACK"))?;
                if file
                    .tracks
                    .last()
                    .is_some_and(|last| last.start_s >= start_s || last.number == tracks.len())
                {
                    return Err(message("the tracks are out of order"));
                } else if is_audio && !is_disc_image {
                    file.tracks.push(SheetTrack {
                        number: tracks.len(),
                        start_s,
                        metadata: Metadata::default(),
                    });
                }
            }
            _ => {}
        }
    }
    files.retain(|file| !file.tracks.is_empty());
    let album = Metadata { album: album.title.take(), ..album };
    for track in files.iter_mut().flat_map(|file| &mut file.tracks) {
        track.metadata = tracks[track.number - 1].0.clone().or(album.clone());
    }
    Ok(files)
}

/// In upper case, and the rest.
fn split_first_word(line: &str) -> (String, &str) {
    let (word, rest) = line.trim().split_once(char::is_whitespace).unwrap_or((line.trim(), ""));
    (word.to_uppercase(), rest.trim())
}

fn unquote(text: &str) -> &str {
    text.strip_prefix('"').map_or(text, |rest| rest.strip_suffix('"').unwrap_or(rest))
}

fn parse_time_s(time: &str) -> Option<f64> {
    let parts: Vec<u32> = time.split(':').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let &[minutes, seconds @ 0..60, frames @ 0..100] = &parts[..] else { return None };
    Some(
        60.0 * f64::from(minutes)
            + f64::from(seconds)
            + f64::from(frames) / f64::from(FRAMES_PER_S),
    )
}
