package tunewhen.sample.jetpack

import android.content.Context
import androidx.work.CoroutineWorker
import androidx.work.WorkerParameters
import kotlinx.coroutines.flow.collect
import tunewhen.Library
import tunewhen.TunewhenException
import tunewhen.android.MediaStoreCatalogue
import tunewhen.android.open

/** When WorkManager stops the worker, the scan is cancelled, and the next run resumes it. */
class ScanWorker(context: Context, parameters: WorkerParameters) : CoroutineWorker(context, parameters) {
    override suspend fun doWork(): Result = try {
        Library.open(applicationContext).use { it.scan(MediaStoreCatalogue(applicationContext)).collect() }
        Result.success()
    } catch (_: TunewhenException) {
        Result.failure()
    }
}
