package tunewhen.android

import android.Manifest
import android.content.Context
import android.content.pm.PackageManager
import android.database.Cursor
import android.os.Build
import android.provider.MediaStore
import android.provider.MediaStore.Audio.Media
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.ensureActive
import kotlinx.coroutines.withContext
import tunewhen.Catalogue
import tunewhen.ListedTrack
import tunewhen.TrackMetadata
import tunewhen.TunewhenException

/** The music on the device. Its ids are `content://` URIs, which a player can open. */
public class MediaStoreCatalogue(context: Context) :
    UriProvider(context),
    Catalogue {
    /** The permission to declare, and to ask for before a scan. */
    public val permission: String =
        if (minOf(Build.VERSION.SDK_INT, context.applicationInfo.targetSdkVersion) >= 33) {
            "android.permission.READ_MEDIA_AUDIO"
        } else {
            Manifest.permission.READ_EXTERNAL_STORAGE
        }

    override val scope: String = "${Media.EXTERNAL_CONTENT_URI}/"

    override suspend fun list(): List<ListedTrack> = withContext(Dispatchers.IO) {
        // Without the permission the query returns no rows, and every track would be marked as missing.
        if (context.checkSelfPermission(permission) != PackageManager.PERMISSION_GRANTED) {
            throw TunewhenException.Io("the app does not hold $permission")
        }
        val cursor = context.contentResolver
            .query(Media.EXTERNAL_CONTENT_URI, COLUMNS, "${Media.IS_MUSIC} != 0", null, null)
            ?: throw TunewhenException.Io("the media store is not available")
        cursor.use {
            buildList {
                while (it.moveToNext()) {
                    ensureActive()
                    add(it.readTrack())
                }
            }
        }
    }

    private fun Cursor.readTrack(): ListedTrack {
        val number = { column: String -> getLong(getColumnIndexOrThrow(column)) }
        val text = { column: String ->
            getString(getColumnIndexOrThrow(column))?.takeIf { it != MediaStore.UNKNOWN_STRING }
        }
        return ListedTrack(
            id = scope + number(Media._ID),
            sizeBytes = number(Media.SIZE),
            modifiedMs = number(Media.DATE_MODIFIED) * 1000,
            durationS = number(Media.DURATION) / 1e3,
            metadata = TrackMetadata(text(Media.TITLE), text(Media.ARTIST), text(Media.ALBUM)),
            location = text(Media.DATA),
        )
    }
}

private val COLUMNS: Array<String> = arrayOf(
    Media._ID,
    Media.SIZE,
    Media.DATE_MODIFIED,
    Media.DURATION,
    Media.TITLE,
    Media.ARTIST,
    Media.ALBUM,
    Media.DATA,
)
