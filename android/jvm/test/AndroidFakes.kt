// Fakes of the Android-only calls in the guide. They pass files to the real library.
package tunewhen.android

import guide.Context
import kotlinx.coroutines.flow.flowOf
import tunewhen.FileCatalogue
import tunewhen.Library
import tunewhen.PcmChunk
import tunewhen.Tagger
import tunewhen.getInputFile
import tunewhen.stereo48k
import java.io.File

suspend fun Library.Companion.open(context: Context, tagger: Tagger? = null) =
    open(context.directory.resolve("db"), tagger)

@Suppress("UNUSED_PARAMETER")
suspend fun Tagger.tag(context: Context, uri: File) = tag(uri.path, FileCatalogue(getInputFile("music")))

class MediaStoreCatalogue(@Suppress("UNUSED_PARAMETER") context: Context) : FileCatalogue(getInputFile("music"))

fun microphone() = flowOf(PcmChunk(stereo48k, getInputFile("long.pcm").readBytes()))
