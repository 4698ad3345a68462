//! The shipped bundles, from musicnn's checkpoint and public data.

use std::path::{Path, PathBuf};

use anyhow::Result;
use tunewhen::internal::{CONTEXT_KEYWORDS, Network};
use tunewhen::{Bundle, Kernel, Tagger};

use crate::default_model::heads::{
    ContextModel, NotMusicClassifier, fit_moods, fit_reverb_correction,
};
use crate::default_model::user_model::{USER_SIZE, UserModel};
use crate::musicnn::bundle::{MUSICNN, build_musicnn_bundle};
use crate::public_data::{
    Counts, DataDirectory, FourQ, HetRec, TrackTags, count_contexts, read_playlists,
};

use crate::default_model::augmentation::{self, Kind};
use crate::export::onnx;
use crate::io::audio;
use crate::io::files::list_files;

const RESEARCH_ONLY: &str = "research and non-commercial use";
const OPEN_PROVENANCE: [[&str; 3]; 2] =
    [MUSICNN, ["quantisation", "game soundtracks in Debian", "free licences"]];
const PROVENANCE: [[&str; 3]; 7] = [
    MUSICNN,
    ["item map, user branch", "HetRec 2011 Last.fm (Cantador et al. 2011)", RESEARCH_ONLY],
    ["quantisation, context calibration", "Emotify (Aljanaki et al. 2015)", RESEARCH_ONLY],
    ["moods, context calibration", "4Q (Panda et al. 2018)", RESEARCH_ONLY],
    [
        "contexts",
        "Deezer context counts (Ibrahim et al. 2020); Spotify Million Playlist Dataset",
        RESEARCH_ONLY,
    ],
    ["contexts", "Last.fm tags by track (Chen et al. 2012)", RESEARCH_ONLY],
    [
        "not music, rooms",
        "4Q; Emotify; M4Singer; Turkish makam a cappella sections; Moodist; Debian's Warzone 2100, Fish Fillets and Asterisk sounds",
        RESEARCH_ONLY,
    ],
];

/// The data that the default bundle's heads are fitted on.
pub(super) struct TrainingData {
    pub four_q: FourQ,
    /// Clips that join 4Q's as the reference set for calibration.
    pub unlabelled_clips: Vec<PathBuf>,
    pub context_counts: Counts,
    pub track_tags: TrackTags,
    pub hetrec: HetRec,
    /// Music, speech and noise, for the not-music classifier and the reverb correction.
    pub sources: Vec<augmentation::Source>,
}

/// Builds the default bundle from musicnn and the public data sets in `data`.
pub fn build_default_bundle(data: &DataDirectory) -> Result<Bundle> {
    // 4Q evaluates the quantised network, so only Emotify calibrates it.
    let emotify = data.list_emotify_clips()?;
    let base = build_musicnn_bundle(
        &data.load_msd_checkpoint()?,
        &emotify,
        "tunewhen default",
        &PROVENANCE,
    )?;
    let (four_q, vocabulary) = (FourQ::read(data)?, &base.manifest.tags.names);
    let training_data = TrainingData {
        unlabelled_clips: emotify,
        context_counts: count_contexts(data, &read_playlists(data)?)?,
        track_tags: TrackTags::read(data, vocabulary)?,
        hetrec: HetRec::read(data, vocabulary)?,
        sources: augmentation::list_training_sources(data, &four_q)?,
        four_q,
    };
    fit_heads(base, training_data)
}

/// Adds moods, contexts, the item map and the not-music classifier to a bundle that has only an
/// audio network and tags.
pub(super) fn fit_heads(
    Bundle { mut manifest, mut weights }: Bundle,
    data: TrainingData,
) -> Result<Bundle> {
    let TrainingData { four_q, unlabelled_clips, context_counts, track_tags, hetrec, sources } =
        data;
    eprintln!("fitting the heads");
    let network = Network::new(&weights.audio, Kernel::best())?;
    let embed_paths =
        |paths| audio::embed_files(paths, &manifest, |mels| Ok(network.run(&[mels])?));
    let (four_q_embeddings, unlabelled_embeddings) =
        (embed_paths(&four_q.paths)?, embed_paths(&unlabelled_clips)?);
    let mood_names = four_q.common_moods();
    let moods = fit_moods(&four_q_embeddings, &four_q.mood_matrix(&mood_names), &four_q.artists)?;

    let contexts = ContextModel::fit(context_counts, &track_tags, &four_q)?;
    let user_model = UserModel::fit_all(&hetrec)?;
    let reference = [four_q_embeddings, unlabelled_embeddings].concat();
    eprintln!("extracting features of music, speech and noise");
    let audio_only_bundle = Bundle { manifest: manifest.clone(), weights: weights.clone() };
    let clip_features = augmentation::extract_clip_features(
        &sources,
        &Tagger::with_bundle(audio_only_bundle, Kernel::best())?,
    )?;
    weights.not_music = Some(NotMusicClassifier::fit(&clip_features)?.graph);
    let tags = fit_reverb_correction(
        &weights.tags,
        clip_features.iter().filter(|clip| clip.source.kind == Kind::Music),
    )?;
    weights.fusion =
        Some(contexts.build_fusion_graph(&tags, &reference, &user_model.fit_user_branch())?);
    weights.item_map = Some(user_model.build_item_map(&weights.tags, &reference)?);

    manifest.user_size = USER_SIZE;
    manifest.contexts.names = CONTEXT_KEYWORDS.map(|(name, _)| name.into()).into();
    (manifest.moods.names, weights.moods) = (mood_names, moods);
    Ok(Bundle { manifest, weights })
}

/// Builds the open bundle: musicnn alone, quantised on the tracks in the directory `music`.
pub fn build_open_bundle(data: &DataDirectory, music: &Path) -> Result<Bundle> {
    let tracks = list_files(music, &audio::EXTENSIONS)?;
    build_musicnn_bundle(&data.load_msd_checkpoint()?, &tracks, "tunewhen open", &OPEN_PROVENANCE)
}

/// The default model's float network as ONNX. With `unpruned` it keeps the dead filters.
pub fn export_musicnn_onnx(data: &DataDirectory, unpruned: bool) -> Result<Vec<u8>> {
    let checkpoint = data.load_msd_checkpoint()?;
    onnx::export(&if unpruned { checkpoint.graph() } else { checkpoint.pruned_graph()? })
}
