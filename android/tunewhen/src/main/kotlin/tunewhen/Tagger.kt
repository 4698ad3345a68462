package tunewhen

import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.flow.Flow
import kotlinx.coroutines.flow.flow
import kotlinx.coroutines.flow.flowOn
import java.io.File

/**
 * A loaded model. It is thread-safe. Its suspending calls run on a background thread, are cancellable, and throw
 * [TunewhenException].
 */
public class Tagger(source: ModelSource = ModelSource.BuiltIn) : AutoCloseable {
    internal val native: NativeTagger = NativeTagger(source)

    public val model: ModelInfo by lazy { native.model() }

    public suspend fun tag(file: File, depth: Depth = Depth.EXCERPTS, onProgress: ProgressListener? = null): Analysis =
        runCancellable(onProgress) { native.tagPath(file.path, depth, it) }

    /** Tags the contents of a file. */
    public suspend fun tag(
        bytes: ByteArray,
        depth: Depth = Depth.EXCERPTS,
        onProgress: ProgressListener? = null,
    ): Analysis = runCancellable(onProgress) { job -> bytes.withNativeCopy { native.tagBytes(it, depth, job) } }

    /** The caller retains ownership of the descriptor, and must keep it open until this returns. */
    public suspend fun tag(
        file: Descriptor,
        depth: Depth = Depth.EXCERPTS,
        onProgress: ProgressListener? = null,
    ): Analysis = runCancellable(onProgress) { native.tagDescriptor(file, depth, it) }

    /** Tags a track that [provider] opens, or decodes. */
    public suspend fun tag(
        id: String,
        provider: AudioProvider,
        depth: Depth = Depth.EXCERPTS,
        onProgress: ProgressListener? = null,
    ): Analysis = runCancellable(onProgress) { native.tagProvided(id, provider, depth, it) }

    /** Computes the scores of an embedding from an earlier result. */
    public fun score(embedding: List<Float>): Tagging = native.score(embedding)

    /** Emits a smoothed result every 3 s of [audio]. A format change resets the timestamps. */
    public fun listen(audio: Flow<PcmChunk>): Flow<Moment> = flow {
        var stream: LiveStream? = null
        try {
            audio.collect { chunk ->
                val current = stream?.takeIf { it.format == chunk.format } ?: live(chunk.format)
                if (current !== stream) stream?.close()
                stream = current
                current.push(chunk.bytes).forEach { emit(it) }
            }
            stream?.finish()?.forEach { emit(it) }
        } finally {
            stream?.close()
        }
    }.flowOn(Dispatchers.Default)

    /** Starts an unbounded stream, for a caller that pushes from its own thread. */
    public fun live(format: PcmFormat): LiveStream = LiveStream(this, format)

    /** Starts tagging one track from its PCM. */
    public fun trackStream(format: PcmFormat): TrackStream = TrackStream(this, format)

    /** Libraries and streams that were created with this tagger remain usable. */
    override fun close(): Unit = native.close()
}

/** Measures the latency of each stage on this device. Takes about 70 s by default. */
public suspend fun benchmark(
    settings: BenchmarkSettings = BenchmarkSettings(),
    onProgress: ProgressListener? = null,
): BenchmarkReport = runCancellable(onProgress) { nativeBenchmark(settings, it) }
