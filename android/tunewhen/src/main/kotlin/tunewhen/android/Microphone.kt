package tunewhen.android

import android.annotation.SuppressLint
import android.media.AudioFormat
import android.media.AudioRecord
import android.media.MediaRecorder
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.flow.Flow
import kotlinx.coroutines.flow.flow
import kotlinx.coroutines.flow.flowOn
import tunewhen.PcmChunk
import tunewhen.PcmEncoding
import tunewhen.PcmFormat
import tunewhen.TunewhenException

/** The only sample rate that every Android device supports for recording. */
private const val RATE_HZ: Int = 44_100
private const val BYTES_PER_S: Int = 2 * RATE_HZ

/** Records while it is collected. The app must hold `RECORD_AUDIO`. */
@SuppressLint("MissingPermission")
public fun microphone(): Flow<PcmChunk> = flow {
    val recorder = AudioRecord(
        // This source has no gain control or noise suppression, which would attenuate music.
        MediaRecorder.AudioSource.VOICE_RECOGNITION,
        RATE_HZ,
        AudioFormat.CHANNEL_IN_MONO,
        AudioFormat.ENCODING_PCM_16BIT,
        BYTES_PER_S,
    )
    try {
        if (recorder.state != AudioRecord.STATE_INITIALIZED) {
            throw TunewhenException.Io("cannot open the microphone: the app must hold RECORD_AUDIO")
        }
        recorder.startRecording()
        if (recorder.recordingState != AudioRecord.RECORDSTATE_RECORDING) {
            throw TunewhenException.Io("another app is using the microphone")
        }
        val format = PcmFormat(RATE_HZ, 1, PcmEncoding.S16)
        while (true) {
            val bytes = ByteArray(BYTES_PER_S / 20)
            val count = recorder.read(bytes, 0, bytes.size)
            if (count <= 0) throw TunewhenException.Io("AudioRecord.read must return a positive count; got $count")
            emit(PcmChunk(format, if (count == bytes.size) bytes else bytes.copyOf(count)))
        }
    } finally {
        recorder.release()
    }
}.flowOn(Dispatchers.IO)
