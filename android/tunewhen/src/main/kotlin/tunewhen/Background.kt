package tunewhen

import com.sun.jna.Memory
import kotlinx.coroutines.CancellationException
import kotlinx.coroutines.CoroutineStart
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.Job
import kotlinx.coroutines.coroutineScope
import kotlinx.coroutines.delay
import kotlinx.coroutines.launch
import kotlinx.coroutines.withContext
import java.nio.ByteBuffer

private const val PROGRESS_PERIOD_MS: Long = 100

/** Receives the progress of a long-running call, from 0 to 1, in the caller's context. */
public typealias ProgressListener = (Float) -> Unit

internal suspend fun <T> runInBackground(work: () -> T): T = withContext(Dispatchers.IO) { work() }

/** Runs a blocking call that stops when the coroutine is cancelled, and returns only once it has. */
internal suspend fun <T> runCancellable(onProgress: ProgressListener? = null, work: (NativeJob) -> T): T =
    NativeJob().use { job ->
        val result = coroutineScope {
            val finished = Job()
            // Unconfined, so that it does not wait for a busy main thread.
            launch(Dispatchers.Unconfined, CoroutineStart.UNDISPATCHED) {
                try {
                    finished.join()
                } finally {
                    job.cancel()
                }
            }
            val reporter = onProgress?.let { launch { pollProgress(job, it) } }
            runInBackground {
                try {
                    work(job)
                } catch (error: TunewhenException.Cancelled) {
                    throw CancellationException(error.message)
                }
            }.also {
                // Completing `finished` avoids the cost of a cancellation exception.
                finished.complete()
                reporter?.cancel()
            }
        }
        onProgress?.invoke(1f)
        result
    }

private suspend fun pollProgress(job: NativeJob, onProgress: ProgressListener) {
    while (true) {
        onProgress(job.progress())
        delay(PROGRESS_PERIOD_MS)
    }
}

/** Calls `use` with a copy in native memory, and frees it without waiting for garbage collection. */
internal fun <T> ByteArray.withNativeCopy(use: (ByteBuffer) -> T): T = Memory(size + 1L).use { memory ->
    memory.write(0, this, 0, size)
    use(memory.getByteBuffer(0, size.toLong()))
}
