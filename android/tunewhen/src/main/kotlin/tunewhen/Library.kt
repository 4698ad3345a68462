package tunewhen

import kotlinx.coroutines.channels.Channel
import kotlinx.coroutines.flow.Flow
import kotlinx.coroutines.flow.buffer
import kotlinx.coroutines.flow.channelFlow
import java.io.File
import java.util.TimeZone

/** Lists and opens a platform's tracks. */
public interface Catalogue : AudioProvider {
    /** The common prefix of its ids. A scan marks unlisted tracks with this prefix as missing. */
    public val scope: String

    public suspend fun list(): List<ListedTrack>
}

/**
 * A user's tracks, plays and lessons, in one file. It is thread-safe. Its calls run on a background
 * thread, and throw [TunewhenException]. A write is committed when its call returns.
 */
public class Library private constructor(private val native: NativeLibrary, private val heat: () -> Heat) :
    AutoCloseable {
    public companion object {
        /** Creates [file] if it does not exist. Scans call [heat] before each track. */
        public suspend fun open(file: File, tagger: Tagger? = null, heat: () -> Heat = { Heat.NORMAL }): Library =
            runInBackground {
                val open = { model: Tagger -> Library(NativeLibrary(file.path, model.native), heat) }
                tagger?.let(open) ?: Tagger().use(open)
            }
    }

    /**
     * Returns the same tracks and analyses, with the history of the user [name]. The empty name is the default user.
     * Close the result separately.
     */
    public fun forUser(name: String): Library = Library(native.forUser(name), heat)

    /** Lists the named users who have stored anything. */
    public suspend fun listUsers(): List<String> = runInBackground { native.listUsers() }

    /**
     * Analyses new and changed tracks. [threads] defaults to half of the cores. Each track is stored on completion, so
     * the next scan resumes a cancelled one.
     */
    public fun scan(catalogue: Catalogue, threads: Int? = null): Flow<ScanEvent> = createEventFlow { observer ->
        val tracks = catalogue.list()
        runCancellable { native.scanCatalogue(catalogue.scope, tracks, catalogue, threads, observer, it) }
    }

    /** Recursively scans the audio files in [folders]. */
    public fun scan(folders: List<File>, threads: Int? = null): Flow<ScanEvent> = createEventFlow { observer ->
        runCancellable { native.scanDirectories(folders.map(File::getPath), threads, observer, it) }
    }

    private fun createEventFlow(scan: suspend (NativeScanObserver) -> Unit): Flow<ScanEvent> = channelFlow {
        val observer = object : NativeScanObserver {
            override fun onEvent(event: ScanEvent) {
                trySend(event)
            }

            override fun heat(): Heat = this@Library.heat.invoke()
        }
        scan(observer)
    }.buffer(Channel.UNLIMITED)

    /** Analyses and stores one file, as a scan does. */
    public suspend fun add(file: File): TrackId =
        runInBackground { native.addPath(file.path) }.let { TrackId.Path(file.absolutePath) }

    /** Adds a file only to record a play or a lesson. [eraseProfile] removes it, unless a scan has listed it. */
    public suspend fun addForHistory(file: File): TrackId =
        runInBackground { native.addPathForHistory(file.path) }.let { TrackId.Path(file.absolutePath) }

    /** Analyses and stores one track, as a catalogue scan does. */
    public suspend fun add(track: ListedTrack, provider: AudioProvider): TrackId =
        runCancellable { native.addListed(track, provider, it) }.let { TrackId.App(track.id) }

    /** Adds a track whose stream has been finished. */
    public suspend fun add(id: String, stream: TrackStream, metadata: TrackMetadata = TrackMetadata()): TrackId =
        runInBackground { native.addStream(id, stream.native, metadata) }.let { TrackId.App(id) }

    /** Adds a track whose embedding was computed elsewhere, by the same model. */
    public suspend fun add(
        id: String,
        embedding: List<Float>,
        durationS: Double,
        metadata: TrackMetadata = TrackMetadata(),
    ): TrackId = runInBackground { native.addEmbedding(id, embedding, durationS, metadata) }.let { TrackId.App(id) }

    /** Removes a track, and returns whether it existed. Its history is kept only if another copy remains. */
    public suspend fun remove(track: TrackId): Boolean = runInBackground { native.remove(track) }

    public suspend fun track(id: TrackId): Track? = runInBackground { native.track(id) }

    /** Returns a track's personalised scores, or null if it has not been analysed as music. */
    public suspend fun tagging(track: TrackId): Tagging? = runInBackground { native.tagging(track) }

    /** Personalises the scores of any audio, such as a result of [Tagger.listen]. */
    public suspend fun personalise(tagging: Tagging): Tagging =
        runInBackground { native.personalise(tagging.embedding) }

    public suspend fun recordPlay(
        track: TrackId,
        context: String? = null,
        skipped: Boolean = false,
        atMs: Long = System.currentTimeMillis(),
    ): Unit = runInBackground { native.recordPlay(track, context, skipped, atMs) }

    /** Replaces the rating of these tracks. Null clears it. */
    public suspend fun rate(tracks: List<TrackId>, rating: Rating?): Unit =
        runInBackground { native.rate(tracks, rating) }

    public suspend fun getRating(track: TrackId): Rating? = runInBackground { native.getRating(track) }

    /** Labels these tracks as positive or negative examples of [context]. A new name creates a context. */
    public suspend fun teach(context: String, tracks: List<TrackId>, fits: Boolean = true): Unit =
        runInBackground { native.teach(context, tracks, fits) }

    /** With no tracks, deletes all the lessons on [context]. Returns the number deleted. */
    public suspend fun undoLessons(context: String, tracks: List<TrackId> = emptyList()): Int =
        runInBackground { native.undoLessons(context, tracks) }

    /** Learns from a playlist's title, replacing any earlier playlist from the same [source]. */
    public suspend fun learnPlaylist(source: String, title: String, tracks: List<TrackId>): Unit =
        runInBackground { native.learnPlaylist(source, title, tracks) }

    /** Learns from a playlist or a listening history, atomically. */
    public suspend fun import(file: File, onProgress: ProgressListener? = null): ImportReport =
        runCancellable(onProgress) { native.importPath(file.path, it) }

    /** Imports a file's contents. [name] is the title of a playlist that has none. */
    public suspend fun import(bytes: ByteArray, name: String, onProgress: ProgressListener? = null): ImportReport =
        runCancellable(onProgress) { job -> bytes.withNativeCopy { native.importBytes(it, name, job) } }

    public suspend fun playlist(query: PlaylistQuery): Playlist = runInBackground { native.playlist(query) }

    public suspend fun playlist(words: String): Playlist = playlist(PlaylistQuery(words))

    /** Starts a radio, which replaces the one that [resumeRadio] returns. An empty query follows the history. */
    public suspend fun radio(query: PlaylistQuery = PlaylistQuery()): Radio =
        runInBackground { Radio(native.radio(query)) }

    public suspend fun radio(words: String): Radio = radio(PlaylistQuery(words))

    /** Continues the radio that this user started last, also after a restart of the app. */
    public suspend fun resumeRadio(): Radio? = runInBackground { native.resumeRadio()?.let(::Radio) }

    /** Returns named playlists for a home screen, the most personal first. [minutes] overrides [tracks]. */
    public suspend fun mixes(
        tracks: Int = 25,
        minutes: Double? = null,
        seed: Long? = null,
        atMs: Long = System.currentTimeMillis(),
    ): List<Mix> = runInBackground { native.mixes(tracks, minutes, seed, atMs, TimeZone.getDefault().id) }

    /** Lists the library's artists that sound like [artist], the most similar first. */
    public suspend fun similarArtists(artist: String, count: Int = 10): List<SimilarArtist> =
        runInBackground { native.similarArtists(artist, count) }

    /** Without [artist], every track with that album title counts. */
    public suspend fun similarAlbums(album: String, artist: String? = null, count: Int = 10): List<SimilarAlbum> =
        runInBackground { native.similarAlbums(album, artist, count) }

    /** Describes a playlist, and suggests tracks to remove and to add. */
    public suspend fun suggest(tracks: List<TrackId>): Suggestion = runInBackground { native.suggestFor(tracks) }

    /** Ranks the contexts that the user usually plays at this time. Empty if there are too few plays. */
    public suspend fun suggest(atMs: Long = System.currentTimeMillis()): List<Score> =
        runInBackground { native.suggestAt(atMs, TimeZone.getDefault().id) }

    /** Overrides the user embedding that is computed from plays. Null clears the override. */
    public suspend fun setUserEmbedding(embedding: List<Float>?): Unit =
        runInBackground { native.setUserEmbedding(embedding) }

    public suspend fun userEmbedding(): List<Float> = runInBackground { native.userEmbedding() }

    /** Overrides the factors that are predicted from the track's audio. */
    public suspend fun setListeningFactors(track: TrackId, factors: List<Float>): Unit =
        runInBackground { native.setListeningFactors(track, factors) }

    public suspend fun profileSummary(): ProfileSummary = runInBackground { native.profileSummary() }

    /** Serialises the plays, lessons, ratings and playlists as JSON. */
    public suspend fun exportProfile(): String = runInBackground { native.exportProfile() }

    public suspend fun restoreProfile(json: String): Unit = runInBackground { native.restoreProfile(json) }

    /** Erases this user's history. [tracksToo], for the default user only, erases every track and every user. */
    public suspend fun eraseProfile(tracksToo: Boolean = false): Unit =
        runInBackground { native.eraseProfile(tracksToo) }

    /** Calls that are in progress complete first. */
    override fun close(): Unit = native.close()
}
