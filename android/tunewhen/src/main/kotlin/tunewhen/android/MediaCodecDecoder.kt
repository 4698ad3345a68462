package tunewhen.android

import android.content.Context
import android.media.AudioFormat
import android.media.MediaCodec
import android.media.MediaExtractor
import android.media.MediaFormat
import android.net.Uri
import android.os.SystemClock
import tunewhen.AudioDecoder
import tunewhen.DecodedPcm
import tunewhen.ENCODINGS
import tunewhen.PcmFormat
import tunewhen.SourceException
import java.io.IOException

private const val US_PER_S: Double = 1e6
private const val DEQUEUE_TIMEOUT_US: Long = 5_000
private const val STALL_TIMEOUT_MS: Long = 2_000

/** `MediaFormat.KEY_PCM_ENCODING`, from API 24. Where it is absent, samples have 16 bits. */
private const val KEY_PCM_ENCODING: String = "pcm-encoding"

/** The platform's decoders, for formats that tunewhen does not support, such as HE-AAC. */
internal class MediaCodecDecoder private constructor(
    private val extractor: MediaExtractor,
    private val codec: MediaCodec,
    private val input: MediaFormat,
) : AudioDecoder {
    companion object {
        fun open(context: Context, uri: Uri): MediaCodecDecoder {
            val extractor = MediaExtractor()
            var codec: MediaCodec? = null
            try {
                extractor.setDataSource(context, uri, null)
                if (!extractor.psshInfo.isNullOrEmpty()) throw SourceException.Protected()
                val mime = { track: Int -> extractor.getTrackFormat(track).getString(MediaFormat.KEY_MIME).orEmpty() }
                val track = (0 until extractor.trackCount).firstOrNull { mime(it).startsWith("audio/") }
                    ?: throw SourceException.Unsupported("expected an audio track in $uri; found none")
                extractor.selectTrack(track)
                codec = MediaCodec.createDecoderByType(mime(track))
                codec.configure(extractor.getTrackFormat(track), null, null, 0)
                codec.start()
                return MediaCodecDecoder(extractor, codec, extractor.getTrackFormat(track))
            } catch (error: Exception) {
                codec?.release()
                extractor.release()
                val isUnsupported = error is IOException || error is IllegalArgumentException
                throw if (isUnsupported) SourceException.Unsupported("this device has no decoder for $uri") else error
            }
        }
    }

    private val info: MediaCodec.BufferInfo = MediaCodec.BufferInfo()
    private var hasQueuedInput: Boolean = false
    private var inputEnded: Boolean = false
    private var outputEnded: Boolean = false

    override fun durationS(): Double? =
        if (input.containsKey(MediaFormat.KEY_DURATION)) input.getLong(MediaFormat.KEY_DURATION) / US_PER_S else null

    override fun seek(timeS: Double) {
        extractor.seekTo((timeS * US_PER_S).toLong(), MediaExtractor.SEEK_TO_PREVIOUS_SYNC)
        // A flush before the first output would discard the codec's set-up data.
        if (hasQueuedInput) codec.flush()
        inputEnded = false
        outputEnded = false
    }

    override fun read(): DecodedPcm? {
        val deadline = SystemClock.uptimeMillis() + STALL_TIMEOUT_MS
        while (!outputEnded) {
            queueInput()
            val index = codec.dequeueOutputBuffer(info, DEQUEUE_TIMEOUT_US)
            if (index >= 0) {
                outputEnded = info.flags and MediaCodec.BUFFER_FLAG_END_OF_STREAM != 0
                val pcm = if (info.size > 0) copyOutputBuffer(index) else null
                codec.releaseOutputBuffer(index, false)
                if (pcm != null) return pcm
            }
            if (SystemClock.uptimeMillis() > deadline) {
                throw SourceException.Unreadable("the decoder produced no output within $STALL_TIMEOUT_MS ms")
            }
        }
        return null
    }

    private fun queueInput() {
        while (!inputEnded) {
            val index = codec.dequeueInputBuffer(0)
            if (index < 0) return
            val size = extractor.readSampleData(checkNotNull(codec.getInputBuffer(index)), 0)
            inputEnded = size < 0
            hasQueuedInput = true
            if (inputEnded) {
                codec.queueInputBuffer(index, 0, 0, 0, MediaCodec.BUFFER_FLAG_END_OF_STREAM)
            } else {
                codec.queueInputBuffer(index, 0, size, extractor.sampleTime, 0)
                extractor.advance()
            }
        }
    }

    /** The output's format, and not the track's: HE-AAC decodes to twice the rate that it declares. */
    private fun copyOutputBuffer(index: Int): DecodedPcm {
        val output = codec.getOutputFormat(index)
        val hasEncoding = output.containsKey(KEY_PCM_ENCODING)
        val code = if (hasEncoding) output.getInteger(KEY_PCM_ENCODING) else AudioFormat.ENCODING_PCM_16BIT
        val format = PcmFormat(
            output.getInteger(MediaFormat.KEY_SAMPLE_RATE),
            output.getInteger(MediaFormat.KEY_CHANNEL_COUNT),
            ENCODINGS[code]
                ?: throw SourceException.Unsupported("expected a PCM encoding in ${ENCODINGS.keys}; got $code"),
        )
        val bytes = ByteArray(info.size).also { checkNotNull(codec.getOutputBuffer(index)).get(it) }
        return DecodedPcm(format, info.presentationTimeUs / US_PER_S, bytes)
    }

    override fun dispose() {
        codec.release()
        extractor.release()
    }
}
