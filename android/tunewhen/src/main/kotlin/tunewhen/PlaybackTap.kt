package tunewhen

import kotlinx.coroutines.channels.BufferOverflow
import kotlinx.coroutines.flow.Flow
import kotlinx.coroutines.flow.MutableSharedFlow
import java.nio.ByteBuffer

/** Several seconds of a player's buffers. */
private const val BUFFERED_CHUNKS: Int = 256

/** Keyed by the constants that Media3's `C` and Android's `AudioFormat` share. */
internal val ENCODINGS: Map<Int, PcmEncoding> = mapOf(2 to PcmEncoding.S16, 4 to PcmEncoding.F32, 22 to PcmEncoding.S32)

/**
 * Forwards a player's output to [Tagger.listen]. Its methods are those of Media3's
 * `TeeAudioProcessor.AudioBufferSink`, so a subclass needs only to declare that interface.
 *
 * It never blocks the player: it copies nothing without a collector, and drops the oldest audio if the collector falls
 * behind.
 */
public open class PlaybackTap {
    private val chunks: MutableSharedFlow<PcmChunk> =
        MutableSharedFlow(extraBufferCapacity = BUFFERED_CHUNKS, onBufferOverflow = BufferOverflow.DROP_OLDEST)

    @Volatile
    private var format: PcmFormat? = null

    public val audio: Flow<PcmChunk> get() = chunks

    /** Audio that is not 16-bit, 32-bit or float PCM is ignored. */
    public fun flush(sampleRateHz: Int, channelCount: Int, encoding: Int) {
        format = ENCODINGS[encoding]?.let { PcmFormat(sampleRateHz, channelCount, it) }
    }

    public fun handleBuffer(buffer: ByteBuffer) {
        val format = format?.takeIf { chunks.subscriptionCount.value > 0 } ?: return
        chunks.tryEmit(PcmChunk(format, ByteArray(buffer.remaining()).also { buffer.duplicate().get(it) }))
    }
}
