package tunewhen

/**
 * An endless queue that follows the user's feedback, from [Library.radio]. It is thread-safe, and keeps the library's
 * file open until it is closed.
 */
public class Radio internal constructor(private val native: NativeRadio) : AutoCloseable {
    /** Takes the next track. Null only if no track of the library fits the query. */
    public suspend fun nextTrack(): Pick? = runInBackground { native.nextTrack() }

    /** Returns the next [count] tracks, up to 100, without taking them. Feedback changes them. */
    public suspend fun peek(count: Int): List<Pick> = runInBackground { native.peek(count) }

    /** Stores [feedback] in the user's history, so do not also call [Library.recordPlay]. */
    public suspend fun recordFeedback(track: TrackId, feedback: Feedback): Unit =
        runInBackground { native.recordFeedback(track, feedback) }

    override fun close(): Unit = native.close()
}
