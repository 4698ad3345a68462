package tunewhen

import com.google.gson.JsonParser
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.async
import kotlinx.coroutines.awaitAll
import kotlin.concurrent.thread
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertTrue

class TagTest {
    @Test
    fun fileResultMatchesCli() = runWithTimeout {
        for (file in listOf(floor, getInputFile("long.mp3"))) {
            val (expected, analysis) = runCli("tag", "--embedding", file).single() to tagger.tag(file)
            assertSameScores(expected, analysis.tagging)
            assertEquals(expected["embedding"].asJsonArray.map { it.asFloat }, analysis.tagging!!.embedding)
            assertEquals(expected["duration_s"].asDouble, analysis.durationS, 0.001)
            assertEquals(analysis.tagging, tagger.score(analysis.tagging.embedding))
        }
    }

    @Test
    fun bytesAndDescriptorsMatchPath() = runWithTimeout {
        val (expected, bytes) = tagger.tag(floor) to floor.readBytes()
        assertEquals(expected, tagger.tag(bytes))

        val archive = createTempDirectory().resolve("archive")
        archive.writeBytes(ByteArray(99) + bytes + lullaby.readBytes())
        val number = callLibc("open", archive.path, 0)
        assertEquals(expected, tagger.tag(Descriptor(number, 99, bytes.size.toLong())))
        assertEquals(0, callLibc("lseek", number, 0L, 1), "the descriptor's position must be unchanged")
        assertEquals(0, callLibc("close", number), "the descriptor must still be open")

        val pipe = createTempDirectory().resolve("pipe").also { callLibc("mkfifo", it.path, 384) }
        thread { pipe.writeBytes(bytes) }
        assertEquals(expected, tagger.tag(pipe.path, FileCatalogue(pipe)))
    }

    @Test
    fun appDecoderMatchesFile() = runWithTimeout {
        val provider = PcmProvider()
        assertEquals(tagger.tag(getInputFile("long.wav")), tagger.tag("any", provider))
        assertTrue(provider.isDisposed)
    }

    @Test
    fun timelineReportsProgress() = runWithTimeout {
        val progress = mutableListOf<Float>()
        val analysis = tagger.tag(getInputFile("long.mp3"), Depth.TIMELINE) { progress += it }
        assertEquals(
            runCli("tag", "--timeline", getInputFile("long.mp3")).single()["timeline"].asJsonArray.size(),
            analysis.timeline.size,
        )
        assertEquals(progress.sorted(), progress)
        assertTrue(progress.size > 1 && progress.last() == 1f)
    }

    @Test
    fun anotherBundleIsUsed() = runWithTimeout {
        val bundle = getInputFile("open.twb")
        val sources =
            listOf(
                ModelSource.BuiltInOpen,
                ModelSource.BundleFile(bundle.path),
                ModelSource.BundleBytes(bundle.readBytes()),
            )
        for (source in sources) {
            Tagger(source).use {
                assertSameScores(runCli("tag", "--model", bundle, floor).single(), it.tag(floor).tagging)
                assertEquals(emptyList(), it.model.contexts)
            }
        }
    }

    @Test
    fun threadsShareOneTagger() = runWithTimeout {
        val results = List(16) { async(Dispatchers.Default) { tagger.tag(floor) } }.awaitAll()
        assertEquals(setOf(tagger.tag(floor)), results.toSet())
    }

    @Test
    fun benchmarkUsesRequestedKernel() = runWithTimeout {
        val kernel = availableKernels().first()
        val report =
            benchmark(BenchmarkSettings("phone", floor.readBytes(), kernel = kernel, stageMs = 1, sustainedMs = 1))
        val json = JsonParser.parseString(report.json).asJsonObject
        assertEquals(runCli("bench", "--milliseconds", 1).single().keySet(), json.keySet())
        assertEquals(listOf(kernel, "15 s of mp3"), listOf(json["kernel"].asString, json["track"].asString))
        assertTrue(report.matchesReference)
    }
}
