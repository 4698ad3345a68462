package tunewhen.android

import android.content.Context
import android.net.Uri
import tunewhen.AudioDecoder
import tunewhen.AudioProvider
import tunewhen.Descriptor
import tunewhen.SourceException
import java.io.FileNotFoundException

/** Opens tracks whose ids are URIs. */
public open class UriProvider(context: Context) : AudioProvider {
    protected val context: Context = context.applicationContext

    override fun openFile(id: String): Descriptor {
        val file = try {
            context.contentResolver.openAssetFileDescriptor(Uri.parse(id), "r")
        } catch (error: FileNotFoundException) {
            // Java also throws this when read permission is denied.
            val reason = error.message.orEmpty()
            throw if ("EACCES" in reason) SourceException.Unreadable(reason) else SourceException.NotFound()
        }
        return (file ?: throw SourceException.Unreadable("the content provider of $id has crashed")).use {
            val length = it.declaredLength.takeIf { length -> length >= 0 }
            Descriptor(it.parcelFileDescriptor.dup().detachFd(), it.startOffset, length)
        }
    }

    override fun openDecoder(id: String): AudioDecoder = MediaCodecDecoder.open(context, Uri.parse(id))
}
