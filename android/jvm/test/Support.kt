package tunewhen

import com.google.gson.JsonObject
import com.google.gson.JsonParser
import com.sun.jna.NativeLibrary
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.flow.Flow
import kotlinx.coroutines.flow.last
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.withTimeout
import java.io.File
import kotlin.test.assertEquals

val floor = getInputFile("music/floor.mp3")
val lullaby = getInputFile("music/lullaby.mp3")
val tagger = Tagger()

fun runWithTimeout(body: suspend CoroutineScope.() -> Unit) = runBlocking { withTimeout(120_000, body) }

fun callLibc(function: String, vararg arguments: Any) =
    NativeLibrary.getInstance("c").getFunction(function).invokeInt(arguments)

/** Runs the command line, and parses its JSON lines. */
fun runCli(vararg arguments: Any, stdin: File = File("/dev/null")): List<JsonObject> {
    val command = listOf(System.getenv("TUNEWHEN_CLI")) + arguments.map { it.toString() } + "--json"
    val process = ProcessBuilder(command).redirectInput(stdin).start()
    return process.inputStream.reader().readLines().map { JsonParser.parseString(it).asJsonObject }
}

fun assertSameScores(expected: JsonObject, actual: Tagging?) {
    for ((kind, scores) in mapOf("contexts" to actual!!.contexts, "moods" to actual.moods, "tags" to actual.tags)) {
        val listed = expected.getAsJsonObject(kind).entrySet().map { it.key to it.value.asFloat }
        assertEquals(listed, scores.map { it.label to it.value })
    }
}

suspend fun Flow<ScanEvent>.awaitReport() = (last() as ScanEvent.Finished).report

/** Transfers ownership of descriptors, as a content resolver does. */
open class FileCatalogue(private val directory: File) : Catalogue {
    override val scope = directory.path

    override suspend fun list() = directory.listFiles()!!.map { ListedTrack(it.path, it.length()) }

    override fun openFile(id: String): Descriptor? = Descriptor(callLibc("open", id, 0))

    override fun openDecoder(id: String): AudioDecoder? = null
}

/** Has no file, and decodes `long.pcm`. */
class PcmProvider :
    AudioProvider,
    AudioDecoder {
    private val pcm = getInputFile("long.pcm").readBytes()
    private var offset = 0
    var isDisposed = false

    override fun openFile(id: String) = null

    override fun openDecoder(id: String) = this

    override fun durationS() = pcm.size / 192_000.0

    override fun seek(timeS: Double) {
        offset = timeS.toInt() * 192_000
    }

    override fun read() = (offset until minOf(offset + 16_384, pcm.size)).takeUnless { it.isEmpty() }?.let {
        offset = it.last + 1
        DecodedPcm(stereo48k, it.first / 192_000.0, pcm.sliceArray(it))
    }

    override fun dispose() {
        isDisposed = true
    }
}
