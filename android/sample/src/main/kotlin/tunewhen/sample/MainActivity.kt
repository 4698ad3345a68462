package tunewhen.sample

import android.Manifest
import android.app.Activity
import android.content.Intent
import android.content.pm.PackageManager
import android.net.Uri
import android.os.Build
import android.os.Bundle
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.Deferred
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.Job
import kotlinx.coroutines.MainScope
import kotlinx.coroutines.async
import kotlinx.coroutines.cancel
import kotlinx.coroutines.flow.Flow
import kotlinx.coroutines.launch
import kotlinx.coroutines.withContext
import tunewhen.BenchmarkSettings
import tunewhen.Cores
import tunewhen.Library
import tunewhen.PcmChunk
import tunewhen.Pick
import tunewhen.ScanEvent
import tunewhen.Tagger
import tunewhen.Tagging
import tunewhen.TunewhenException
import tunewhen.android.MediaStoreCatalogue
import tunewhen.android.add
import tunewhen.android.microphone
import tunewhen.android.open
import tunewhen.android.uri
import tunewhen.benchmark

class MainActivity : Activity() {
    private val scope: CoroutineScope = MainScope()
    private val tagger: Tagger = Tagger()
    private val library: Deferred<Library> by lazy { scope.async { Library.open(this@MainActivity, tagger) } }
    private val app: SampleApp get() = application as SampleApp
    private lateinit var screen: Screen
    private var task: Job? = null
    private var picked: Uri? = null
    private var onPermissionGranted: () -> Unit = {}

    override fun onCreate(savedInstanceState: Bundle?) {
        super.onCreate(savedInstanceState)
        val music = MediaStoreCatalogue(this)
        val choose = Intent(Intent.ACTION_OPEN_DOCUMENT).addCategory(Intent.CATEGORY_OPENABLE).setType("audio/*")
        val actions = listOf<Action>(
            "Pick" to { startActivityForResult(choose, 0) },
            "Scan" to { launchWithPermission(music.permission) { scan(music) } },
            "Playlist" to { launchTask { showPlaylist(screen.words.text.toString().ifBlank { "relax" }) } },
            "Listen" to { launchWithPermission(Manifest.permission.RECORD_AUDIO) { listen(microphone()) } },
            "Stop" to { launchTask { show("") } },
        ) + Cores.entries.map { cores ->
            "Benchmark ${cores.name.lowercase()} cores" to { launchTask { runBenchmark(cores) } }
        }
        screen = Screen(this, actions)
        setContentView(screen.root)
    }

    @Deprecated("Uses the framework API, so that the sample needs no activity library")
    override fun onActivityResult(requestCode: Int, resultCode: Int, data: Intent?) {
        val uri = data?.data ?: return
        contentResolver.takePersistableUriPermission(uri, Intent.FLAG_GRANT_READ_URI_PERMISSION)
        picked = uri
        launchTask { show(describe(library.await().run { tagging(add(this@MainActivity, uri)) })) }
    }

    private suspend fun scan(music: MediaStoreCatalogue) {
        app.scheduleScans()
        library.await().scan(music).collect { event ->
            when (event) {
                is ScanEvent.Progress -> show("${event.done} of ${event.total}")
                is ScanEvent.Failed -> Unit
                is ScanEvent.Finished -> show(event.report.run { "$analysed new, $unchanged known, $failed failed" })
            }
        }
    }

    private suspend fun showPlaylist(context: String) {
        val library = library.await()
        val playlist = library.playlist(context)
        show(if (playlist.isShort) "Only ${playlist.picks.size} tracks fit $context" else context)
        val row = { pick: Pick ->
            val id = pick.track.id
            val teach = { fits: Boolean ->
                launchTask {
                    library.teach(context, listOf(id), fits)
                    showPlaylist(context)
                }
            }
            val play = {
                launchTask {
                    library.recordPlay(id, context)
                    listen(app.play(id.uri))
                }
            }
            val title = pick.track.metadata.title ?: id.uri.lastPathSegment.orEmpty()
            title to listOf<Action>("Play" to play, "Fits" to { teach(true) }, "Does not fit" to { teach(false) })
        }
        screen.showRows(playlist.picks.map(row))
    }

    private suspend fun listen(audio: Flow<PcmChunk>) {
        show("Listening…")
        tagger.listen(audio).collect { moment ->
            show(describe(moment.tagging?.let { library.await().personalise(it) }))
        }
    }

    /** Times the last track picked, if any, and offers the report to another app. */
    private suspend fun runBenchmark(cores: Cores) {
        val track = withContext(Dispatchers.IO) {
            runCatching { picked?.let(contentResolver::openInputStream)?.use { it.readBytes() } }.getOrNull()
        }
        val report = benchmark(BenchmarkSettings(Build.MODEL, track, cores = cores)) { show("${(100 * it).toInt()}%") }
        show(report.text)
        val send = Intent(Intent.ACTION_SEND).setType("text/plain").putExtra(Intent.EXTRA_TEXT, report.json)
        screen.showRows(listOf("The report" to listOf("Share" to { startActivity(Intent.createChooser(send, null)) })))
    }

    private fun describe(tagging: Tagging?): String = tagging?.contexts?.take(5)
        ?.joinToString("\n") { it.label.padEnd(10) + "█".repeat((20 * it.value).toInt()) } ?: "No music"

    private fun show(text: String) {
        screen.text.text = text
    }

    /** Runs one task at a time, cancelling the previous one. */
    private fun launchTask(work: suspend () -> Unit) {
        task?.cancel()
        screen.root.keepScreenOn = true
        task = scope.launch {
            try {
                work()
            } catch (error: TunewhenException) {
                show(error.message.orEmpty())
            }
            screen.root.keepScreenOn = false
        }
    }

    private fun launchWithPermission(permission: String, work: suspend () -> Unit) {
        onPermissionGranted = { launchTask(work) }
        requestPermissions(arrayOf(permission), 0)
    }

    override fun onRequestPermissionsResult(requestCode: Int, permissions: Array<String>, grantResults: IntArray) {
        val isGranted = grantResults.firstOrNull() == PackageManager.PERMISSION_GRANTED
        if (isGranted) onPermissionGranted() else show("Not allowed")
    }

    override fun onDestroy() {
        scope.cancel()
        super.onDestroy()
    }
}
