package tunewhen.sample

import android.app.Application
import android.net.Uri
import kotlinx.coroutines.flow.Flow
import tunewhen.PcmChunk

/** The features that the activity needs from Jetpack. */
abstract class SampleApp : Application() {
    /** Keeps the library up to date from now on, in the background. */
    abstract fun scheduleScans()

    /** Plays a track while the flow is collected, and emits its PCM. */
    abstract fun play(uri: Uri): Flow<PcmChunk>
}
