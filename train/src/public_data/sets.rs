//! Repositories and commits of the public data sets.

/// Part of a public GitHub repository, at a fixed commit.
pub(crate) struct Source {
    pub name: &'static str,
    pub repository: &'static str,
    pub commit: &'static str,
    pub directory: &'static str,
    /// Git pathspecs within the directory.
    pub files: &'static [&'static str],
}

pub(crate) const FOUR_Q: Source = Source {
    name: "4q",
    repository: "GoncaloSenra/Music-Information-Retrieval",
    commit: "7a852cb6241560afe5575811070885c8176121b4",
    directory: "MER_audio_taffc_dataset",
    files: &["."],
};
pub(crate) const EMOTIFY: Source = Source {
    name: "emotify",
    repository: "sergi-andreu/ProjectMusicInformatics",
    commit: "474daaaf11ed93e6ba42e098df3410b327c9fa9e",
    directory: "data/emotifymusic",
    files: &["."],
};
pub(crate) const DEEZER_COUNTS: Source = Source {
    name: "deezer-counts",
    repository: "KarimMibrahim/context_classification_cnn",
    commit: "a94aad918b8cbca6ee674e673a8b2cbb1949d456",
    directory: "GroundTruth",
    files: &["balanced_ground_truth_track_count.csv"],
};
pub(crate) const DEEZER_NAMES: Source = Source {
    name: "deezer-names",
    repository: "deezer/deezer_mood_detection_dataset",
    commit: "9c6e1c5992a5b78166f6212d5b62b86217dff17f",
    directory: ".",
    files: &["*.csv"],
};
pub(crate) const MILLION_PLAYLISTS: Source = Source {
    name: "million-playlists",
    repository: "joshuakguo/SoundScout",
    commit: "ae644a288dceb81574e0c8429c30ac6d42b58f5e",
    directory: "data",
    files: &["mpd.slice.*.json"],
};
pub(crate) const LASTFM_TAGS: Source = Source {
    name: "lastfm-tags",
    repository: "tomytjandra/song2vec-music-recommender",
    commit: "0b288530c66a4e3394de3f24eef9bd45a527bff2",
    directory: "dataset/yes_complete",
    files: &["song_hash.txt", "tag_hash.txt", "tags.txt"],
};
pub(crate) const HETREC: Source = Source {
    name: "hetrec",
    repository: "Yaliang/last.fm-recommender",
    commit: "011da503e2553ab3d9a9979037cc3371fc178102",
    directory: "hetrec2011-lastfm-2k",
    files: &["artists.dat", "tags.dat", "user_artists.dat", "user_taggedartists.dat"],
};
pub(crate) const MAKAM: Source = Source {
    name: "makam",
    repository: "MTG/turkish-makam-acapella-sections-dataset",
    commit: "d9126534467bccc96301ed2b53f8ad8172da2823",
    directory: ".",
    files: &["*.wav"],
};
pub(crate) const M4SINGER: Source = Source {
    name: "m4singer",
    repository: "M4Singer/M4Singer.github.io",
    commit: "e5242c044f03715b10455dc988f5c4715e26fe8f",
    directory: "m4singer/audio",
    files: &["."],
};
pub(crate) const MOODIST: Source = Source {
    name: "moodist",
    repository: "remvze/moodist",
    commit: "983f7412e8cd054e76d156977c563da2028e4428",
    directory: "public/sounds",
    files: &["."],
};
pub(crate) const GTSINGER: Source = Source {
    name: "gtsinger",
    repository: "GTSinger/GTSinger.github.io",
    commit: "8adc547f05c65951a8feb4b0e23e3771424e58b9",
    directory: "assets",
    files: &["*.wav"],
};
pub(crate) const BLANKET: Source = Source {
    name: "blanket",
    repository: "rafaelmardojai/blanket",
    commit: "8b1c27aedde1d6ad8053ce5ad351a2924bcdb766",
    directory: "data/resources/sounds",
    files: &["."],
};
