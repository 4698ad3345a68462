package tunewhen.android

import android.content.Context
import android.net.Uri
import tunewhen.Analysis
import tunewhen.Depth
import tunewhen.Library
import tunewhen.ListedTrack
import tunewhen.ProgressListener
import tunewhen.Tagger
import tunewhen.TrackId
import tunewhen.runInBackground
import java.io.File

/** Opens the app's library, which is excluded from cloud backups. Its scans throttle when the device is hot. */
public suspend fun Library.Companion.open(context: Context, tagger: Tagger? = null): Library {
    val app = context.applicationContext
    return open(runInBackground { locateLibraryFile(app) }, tagger) { readThermalState(app) }
}

/** Tags a `content://`, `file://` or `android.resource://` URI, with MediaCodec as the fallback decoder. */
public suspend fun Tagger.tag(
    context: Context,
    uri: Uri,
    depth: Depth = Depth.EXCERPTS,
    onProgress: ProgressListener? = null,
): Analysis = tag(uri.toString(), UriProvider(context), depth, onProgress)

/** Adds a track, such as a picked document, with its URI as its id. */
public suspend fun Library.add(context: Context, uri: Uri): TrackId =
    add(ListedTrack(uri.toString()), UriProvider(context))

/** The URI of a track that came from [MediaStoreCatalogue] or from [add], or of a scanned file. */
public val TrackId.uri: Uri
    get() = when (this) {
        is TrackId.App -> Uri.parse(id)
        is TrackId.Path -> Uri.fromFile(File(path))
    }
