//! XSPF, read as a stream, so that nesting costs no stack.

use percent_encoding::percent_decode_str;
use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::Event;

use super::entry::{Entry, ImportedPlaylist};
use crate::{Error, Result};

const MAX_DEPTH: usize = 64;

pub(super) fn parse_playlist(xml: &str) -> Result<ImportedPlaylist> {
    let (mut title, mut entries) = (None, Vec::<Entry>::new());
    let (mut reader, mut open, mut text) = (Reader::from_str(xml), Vec::new(), String::new());
    reader.config_mut().expand_empty_elements = true;
    loop {
        match reader.read_event().map_err(create_damaged_error)? {
            Event::Start(element) => {
                let name = element.local_name().as_ref().to_ascii_lowercase();
                if open.is_empty() && name != "playlist" {
                    return Err(Error::Unsupported("it is XML, but not an XSPF playlist".into()));
                } else if open.len() == MAX_DEPTH {
                    return Err(Error::Unsupported(format!("it nests over {MAX_DEPTH} deep")));
                } else if name == "track" {
                    entries.push(Entry::default());
                }
                open.push(name);
                text.clear();
            }
            Event::Text(plain) => text += &plain,
            Event::CData(plain) => text += &plain,
            Event::GeneralRef(name) => {
                text += &unescape(&format!("&{};", &*name)).map_err(create_damaged_error)?
            }
            Event::End(_) => {
                let (name, value) = (open.pop().unwrap_or_default(), std::mem::take(&mut text));
                let value = Some(value.trim().to_owned()).filter(|value| !value.is_empty());
                match (open.last().map(String::as_str), &*name, entries.last_mut()) {
                    (None, ..) => return Ok(ImportedPlaylist { title, entries }),
                    (Some("playlist"), "title", _) => title = value,
                    (Some("track"), "title", Some(entry)) => entry.title = value,
                    (Some("track"), "creator", Some(entry)) => entry.artist = value,
                    // Any others are further copies.
                    (Some("track"), "location", Some(entry @ Entry { location: None, .. })) => {
                        entry.location = value.map(decode);
                    }
                    _ => {}
                }
            }
            Event::Eof => {
                return Err(Error::Truncated("its playlist element is not closed".into()));
            }
            _ => {}
        }
    }
}

/// A location is always a URI, even a relative one. `file:` ones are decoded with other formats'.
fn decode(uri: String) -> String {
    if uri.contains(':') { uri } else { percent_decode_str(&uri).decode_utf8_lossy().into() }
}

fn create_damaged_error(error: impl std::fmt::Display) -> Error {
    Error::Damaged(format!("XML: {error}"))
}
