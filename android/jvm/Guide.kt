package guide

/** The variables that the guide's snippets use, for compiling it against Android itself. */
class Guide(
    val context: android.content.Context,
    val uri: android.net.Uri,
    val file: java.io.File,
    val tagger: tunewhen.Tagger,
    val library: tunewhen.Library,
    val format: tunewhen.PcmFormat,
    val chunks: List<ByteArray>,
)
