package tunewhen

import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.async
import kotlinx.coroutines.delay
import kotlinx.coroutines.flow.asFlow
import kotlinx.coroutines.flow.first
import kotlinx.coroutines.flow.toList
import java.nio.ByteBuffer
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith

class StreamTest {
    private val pcm = getInputFile("long.pcm").readBytes()

    private fun chunks(size: Int) = (pcm.indices step size).map { pcm.copyOfRange(it, minOf(it + size, pcm.size)) }

    @Test
    fun listeningMatchesCliForAnyChunkSize() = runWithTimeout {
        val expected = runCli("listen", "--raw", "s16le:48000:2", stdin = getInputFile("long.pcm"))
        assertEquals(20, expected.size)
        for (size in listOf(3_840, 1_001, 1_000_000)) {
            val moments = tagger.listen(chunks(size).map { PcmChunk(stereo48k, it) }.asFlow()).toList()
            assertEquals(expected.size, moments.size)
            expected.zip(moments) { record, moment -> assertSameScores(record, moment.tagging) }
        }
    }

    @Test
    fun pushedTrackMatchesWholeFile() = runWithTimeout {
        tagger.trackStream(stereo48k).use { stream ->
            chunks(3_840).forEach(stream::push)
            assertEquals(tagger.tag(getInputFile("long.wav"), Depth.WHOLE), stream.finish())
            assertFailsWith<TunewhenException.InvalidArgument> { stream.push(ByteArray(2)) }
            Library.open(createTempDirectory().resolve("db")).use {
                assertEquals(60.0, it.track(it.add("pushed", stream))!!.durationS)
            }
        }
    }

    @Test
    fun silentAndShortAudioHaveNoTagging() {
        val status = { seconds: Int ->
            tagger.trackStream(stereo48k).use { it.apply { push(ByteArray(seconds * 192_000)) }.finish() }
        }
        assertEquals(
            listOf(Status.TOO_SHORT to null, Status.SILENT to null),
            listOf(1, 9).map(status).map {
                it.status to
                    it.tagging
            },
        )
    }

    @Test
    fun tapForwardsAudioWithoutConsumingBuffers() = runWithTimeout {
        val tap = PlaybackTap().apply { flush(48_000, 2, 2) }
        val moment = async(Dispatchers.Default) { tagger.listen(tap.audio).first() }
        val buffer = ByteBuffer.wrap(pcm, 0, 192_000).asReadOnlyBuffer()
        while (!moment.isCompleted) {
            tap.handleBuffer(buffer)
            delay(5)
        }
        assertEquals(Status.OK to 192_000, moment.await().status to buffer.remaining())
    }
}
