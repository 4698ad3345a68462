package tunewhen

import java.io.File
import java.nio.file.Files

val stereo48k = PcmFormat(48_000, 2, PcmEncoding.S16)

/** Locates a file that `cargo xtask` generated. */
fun getInputFile(name: String) = File(System.getenv("TUNEWHEN_INPUTS"), name)

fun createTempDirectory(): File = Files.createTempDirectory(getInputFile("").toPath(), "temp").toFile()

/** Creates a directory of hard links to one file, each of which a scan must analyse. */
fun createLinkedCopies(name: String, count: Int) = createTempDirectory().also { directory ->
    repeat(count) { Files.createLink(directory.resolve("$it-$name").toPath(), getInputFile(name).toPath()) }
}

fun countOpenDescriptors() = File("/proc/self/fd").list()!!.size
