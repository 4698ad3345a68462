package tunewhen

import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.cancelAndJoin
import kotlinx.coroutines.flow.collect
import kotlinx.coroutines.flow.first
import kotlinx.coroutines.launch
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertTrue

class CancelTest {
    @Test
    fun cancelledScanKeepsItsResultsAndResumes() = runWithTimeout {
        val directory = listOf(createLinkedCopies("long.mp3", 40))
        Library.open(createTempDirectory().resolve("db")).use { library ->
            library.scan(directory, threads = 1).first { it is ScanEvent.Progress && it.done == 2 }
            val storedCount = library.profileSummary().tracks
            assertTrue(storedCount in 2..39, "$storedCount")
            assertEquals(ScanReport(40 - storedCount, storedCount, 0, 0, 0), library.scan(directory).awaitReport())
        }
    }

    @Test
    fun thermallyPausedScanCanBeCancelled() = runWithTimeout {
        val heatQueried = CompletableDeferred<Unit>()
        val file = createTempDirectory().resolve("db")
        Library.open(file) { Heat.HOT.also { heatQueried.complete(Unit) } }.use { library ->
            val scan = launch { library.scan(listOf(getInputFile("music"))).collect() }
            heatQueried.await()
            scan.cancelAndJoin()
            assertEquals(0, library.profileSummary().tracks)
        }
    }

    @Test
    fun endlessTrackAndLongBenchmarkCanBeCancelled() = runWithTimeout {
        val provider = PcmProvider()
        val endless = object : AudioProvider by provider, AudioDecoder by provider {
            override fun openDecoder(id: String) = this

            override fun read() = DecodedPcm(stereo48k, 1.0, ByteArray(19_200))
        }
        val calls = listOf<suspend (ProgressListener) -> Any>(
            { tagger.tag("any", endless, Depth.WHOLE, it) },
            { benchmark(BenchmarkSettings(stageMs = 1_000_000), it) },
        )
        for (call in calls) {
            val started = CompletableDeferred<Unit>()
            val job = launch { call { if (it > 0) started.complete(Unit) } }
            started.await()
            job.cancelAndJoin()
        }
        assertTrue(provider.isDisposed)
    }
}
