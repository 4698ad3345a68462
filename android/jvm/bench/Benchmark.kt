package tunewhen

import com.google.gson.JsonParser
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.cancelAndJoin
import kotlinx.coroutines.delay
import kotlinx.coroutines.flow.collect
import kotlinx.coroutines.launch
import kotlinx.coroutines.runBlocking
import java.io.File
import kotlin.random.Random

private const val ROUNDS: Int = 15
private const val CYCLES: Int = 10_000

private fun List<Double>.median(): Double = sorted()[size / 2]

private inline fun measureMedianMs(runs: Int, work: () -> Unit): Double = List(runs) {
    val startNs = System.nanoTime()
    work()
    (System.nanoTime() - startNs) / 1e6
}.median()

/** Measured by the library's native harness, which reads from memory and pushes 3 s at a time. */
private suspend fun measureRustMs(track: File, stage: String): Double {
    val report = benchmark(BenchmarkSettings(track = track.readBytes(), stageMs = 100, sustainedMs = 0))
    val stages = JsonParser.parseString(report.json).asJsonObject["stages"].asJsonArray.map { it.asJsonObject }
    return stages.first { it["name"].asString == stage }["median_ms"].asDouble
}

private suspend fun compareWithRust(label: String, track: File, stage: String, measureKotlinMs: suspend () -> Double) {
    // The first rounds warm the JIT compiler.
    val rounds = List(ROUNDS + 3) { measureRustMs(track, stage) to measureKotlinMs() }.drop(3)
    val (ms, ratio) = rounds.map { it.second }.median() to rounds.map { it.second / it.first }.median()
    println("$label\t%.2f (%.2f×)".format(ms, ratio))
}

private inline fun printMedianMs(label: String, runs: Int, work: () -> Unit): Unit =
    println("$label\t%.2f".format(measureMedianMs(runs, work)))

private suspend fun timeCalls(tagger: Tagger) {
    val (short, long) = listOf("music/floor.mp3", "long.mp3").map(::getInputFile)
    printMedianMs("Loading the model", 99) { Tagger().close() }
    compareWithRust("A 15 s MP3", short, "tag") { measureMedianMs(15) { tagger.tag(short) } }
    compareWithRust("A 210 s MP3", long, "tag") { measureMedianMs(5) { tagger.tag(long) } }
    printMedianMs("The same, whole", 9) { tagger.tag(long, Depth.WHOLE) }
    val window = getInputFile("long.pcm").readBytes().let { pcm ->
        List(150) { pcm.copyOfRange(3_840 * it, 3_840 * (it + 1)) }
    }
    tagger.live(stereo48k).use { stream ->
        compareWithRust("A window, in 20 ms chunks", short, "live") {
            measureMedianMs(200) { window.forEach(stream::push) }
        }
    }
}

/** Uses the libraries that `benches/compare/interfaces.py` created. */
private suspend fun timeLibrary(tagger: Tagger) {
    Library.open(getInputFile("scanned.db"), tagger).use { library ->
        printMedianMs("Scanning 1,000 unchanged files", 49) { library.scan(listOf(getInputFile("scanned"))).collect() }
    }
    Library.open(getInputFile("tracks.db").copyTo(createTempDirectory().resolve("db")), tagger).use { library ->
        printMedianMs("A playlist for a context", 49) { library.playlist("running") }
        printMedianMs("A lesson, and the playlist that reflects it", 9) {
            library.teach("running", listOf(TrackId.App("${Random.nextInt(1_000)}")))
            library.playlist("running")
        }
        printMedianMs("Mixes", 9) { library.mixes() }
        library.radio("running").use { radio -> printMedianMs("A radio's next track", 49) { radio.nextTrack() } }
        printMedianMs("Exporting the profile", 9) { library.exportProfile() }
        val imports = List(9) {
            library.eraseProfile()
            measureMedianMs(1) { library.import(getInputFile("tracks.csv")) }
        }
        println("Importing the plays\t%.2f".format(imports.median()))
    }
}

private fun timeCancelling(): Unit = runBlocking {
    val (directory, random) = listOf(createLinkedCopies("long.mp3", 2_000)) to Random(1)
    Library.open(createTempDirectory().resolve("db")).use { library ->
        val times = List(50) {
            val scan = launch(Dispatchers.Default) { library.scan(directory, threads = 2).collect() }
            delay(random.nextLong(1, 150))
            check(scan.isActive)
            measureMedianMs(1) { scan.cancelAndJoin() }
        }
        println("Cancelling a scan: median; worst of 50\t%.1f; %.1f".format(times.median(), times.max()))
    }
}

private suspend fun measureResourceUsage() {
    val file = createTempDirectory().resolve("db")
    val usage = List(2) {
        repeat(CYCLES / 2) {
            Tagger().use { tagger -> Library.open(file, tagger).use { tagger.tag(getInputFile("short.mp3")) } }
        }
        val residentKb = File("/proc/self/status").readLines().first { it.startsWith("VmRSS") }.filter(Char::isDigit)
        "${residentKb.toInt() / 1_000} MB, ${countOpenDescriptors()} descriptors"
    }
    println("After 5,000 and 10,000 cycles of open, tag and close\t${usage.joinToString("; ")}")
}

fun main(): Unit = runBlocking {
    Tagger().use {
        timeCalls(it)
        timeLibrary(it)
    }
    timeCancelling()
    measureResourceUsage()
}
