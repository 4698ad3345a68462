/// An artist and a title, normalised for matching across catalogues.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TrackName {
    pub artist: String,
    pub title: String,
}

impl TrackName {
    pub(crate) fn new(artist: &str, title: &str) -> Self {
        Self { artist: normalise_to_ascii(artist), title: normalise_to_ascii(title) }
    }
}

/// The data sets disagree on their text encodings, so only ASCII is compared.
fn normalise_to_ascii(name: &str) -> String {
    tunewhen::internal::normalise_name(name).chars().filter(char::is_ascii).collect()
}
