package tunewhen

import kotlinx.coroutines.flow.collect
import java.io.File
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith

class ErrorTest {
    private fun writeTempFile(bytes: ByteArray) = createTempDirectory().resolve("a.mp3").apply { writeBytes(bytes) }

    private inline fun <reified E : TunewhenException> assertError(cause: String, call: () -> Unit) =
        assertContains(assertFailsWith<E>(block = call).message!!, cause)

    private fun createThrowingProvider(error: Exception) = object : FileCatalogue(getInputFile("music")) {
        override fun openFile(id: String) = throw error
    }

    @Test
    fun badFileErrorsMatchCli() = runWithTimeout {
        val wav = getInputFile("long.wav").readBytes()
        val cases = mapOf(
            File("absent.mp3") to TunewhenException.NotFound::class,
            writeTempFile(ByteArray(0)) to TunewhenException.Empty::class,
            getInputFile("cut.m4a") to TunewhenException.Truncated::class,
            writeTempFile(wav.copyOf(99_999).apply { set(16, 3) }) to TunewhenException.Damaged::class,
            writeTempFile("words".toByteArray()) to TunewhenException.Unsupported::class,
            writeTempFile("\u0000\u0000\u0000\u0010ftypM4P \u0000\u0000\u0000\u0000".toByteArray()) to
                TunewhenException.Protected::class,
        )
        for ((file, kind) in cases) {
            val expected = runCli("tag", file).single().getAsJsonObject("error")
            assertEquals(expected["message"].asString, assertFailsWith(kind) { tagger.tag(file) }.message)
        }
    }

    @Test
    fun providerExceptionsMapToTypedErrors() = runWithTimeout {
        assertError<TunewhenException.Io>("revoked") {
            tagger.tag("a", createThrowingProvider(SecurityException("revoked")))
        }
        assertError<TunewhenException.Protected>("cloud") {
            tagger.tag("a", createThrowingProvider(SourceException.NotDownloaded()))
        }
    }

    @Test
    fun badArgumentsAreNamed() = runWithTimeout {
        assertError<TunewhenException.Model>("not a tunewhen bundle") { Tagger(ModelSource.BundleFile(floor.path)) }
        assertError<TunewhenException.Library>("not a database") { Library.open(writeTempFile(floor.readBytes())) }
        assertError<TunewhenException.InvalidArgument>("-1") { tagger.tag(Descriptor(-1)) }
        assertError<TunewhenException.Io>("descriptor") { tagger.tag(Descriptor(1_000_000)) }
        assertError<TunewhenException.Unsupported>("0 Hz") { tagger.live(stereo48k.copy(sampleRateHz = 0)) }
        assertError<TunewhenException.Empty>("empty") { tagger.tag(ByteArray(0)) }
        Library.open(createTempDirectory().resolve("db")).use {
            assertError<TunewhenException.InvalidArgument>("workout") { it.playlist("workuot") }
            assertError<TunewhenException.Damaged>("profile") { it.restoreProfile("{}") }
        }
        assertError<TunewhenException.Cancelled>("cancelled") {
            tagger.native.tagPath(floor.path, Depth.WHOLE, NativeJob().apply { cancel() })
        }
    }

    @Test
    fun panicBecomesAnErrorAndLibraryRemainsUsable() = runWithTimeout {
        // UniFFI panics when a callback that cannot fail throws.
        var isBroken = true
        Library.open(createTempDirectory().resolve("db")) { if (isBroken) error("no sensor") else Heat.NORMAL }.use {
            assertError<TunewhenException.Internal>("no sensor") {
                it.scan(listOf(getInputFile("music")), threads = 2).collect()
            }
            isBroken = false
            assertEquals(2, it.scan(listOf(getInputFile("music"))).awaitReport().analysed)
        }
    }
}
