package tunewhen

import java.nio.Buffer
import java.nio.ByteBuffer

public class PcmChunk(public val format: PcmFormat, public val bytes: ByteArray)

/**
 * Takes PCM in chunks of any size. A push may run the network, so keep it off the main thread and
 * out of audio callbacks.
 */
public sealed class PcmStream(tagger: Tagger, public val format: PcmFormat, isLive: Boolean) : AutoCloseable {
    internal val native: NativeStream = NativeStream(tagger.native, format, isLive)

    /** A native call costs more than a small chunk does, so chunks are batched here. */
    private val batch: ByteBuffer = ByteBuffer.allocateDirect(native.batchBytes())
    private var isFinished: Boolean = false

    @Synchronized
    internal fun appendPcm(pcm: ByteBuffer): List<Moment> {
        if (isFinished) {
            throw TunewhenException.InvalidArgument("the stream must be open to accept PCM; it has been finished")
        }
        var moments = emptyList<Moment>()
        while (pcm.remaining() >= batch.remaining()) {
            val end = pcm.limit()
            // As a Buffer, since ByteBuffer's own overrides are newer than Android 6.
            (pcm as Buffer).limit(pcm.position() + batch.remaining())
            batch.put(pcm)
            (pcm as Buffer).limit(end)
            moments = moments + flushBatch(native::push)
        }
        batch.put(pcm)
        return moments
    }

    @Synchronized
    internal fun finishStream(): List<Moment> {
        isFinished = true
        return flushBatch(native::finish)
    }

    private inline fun flushBatch(call: (ByteBuffer) -> List<Moment>): List<Moment> = try {
        (batch as Buffer).flip()
        call(batch)
    } finally {
        (batch as Buffer).clear()
    }

    override fun close(): Unit = native.close()
}

/** Produces a smoothed result for every 3 s, with a latency of at most 0.25 s of audio. */
public class LiveStream internal constructor(tagger: Tagger, format: PcmFormat) : PcmStream(tagger, format, true) {
    /** Consumes what remains of [pcm], and returns the results that it completes. */
    public fun push(pcm: ByteBuffer): List<Moment> = appendPcm(pcm)

    public fun push(pcm: ByteArray): List<Moment> = appendPcm(ByteBuffer.wrap(pcm))

    public fun finish(): List<Moment> = finishStream()
}

/** Tags one track from all of its PCM, in constant memory. */
public class TrackStream internal constructor(tagger: Tagger, format: PcmFormat) : PcmStream(tagger, format, false) {
    /** Consumes what remains of [pcm]. */
    public fun push(pcm: ByteBuffer) {
        appendPcm(pcm)
    }

    public fun push(pcm: ByteArray): Unit = push(ByteBuffer.wrap(pcm))

    public fun finish(): Analysis {
        finishStream()
        return native.analysis()
    }
}
