package guide

import tunewhen.Library
import tunewhen.Tagger
import tunewhen.createTempDirectory
import tunewhen.getInputFile
import tunewhen.stereo48k
import java.io.File

class Context(val directory: File)

/** The variables that the guide's snippets use. On the JVM a URI is a file. */
class Guide(val tagger: Tagger, val library: Library) {
    val context = Context(createTempDirectory())
    val uri = getInputFile("music/floor.mp3")
    val file = uri
    val format = stereo48k
    val chunks = listOf(getInputFile("long.pcm").readBytes())
    val printed = StringBuilder()

    fun println(line: Any?) {
        printed.appendLine(line)
    }
}
