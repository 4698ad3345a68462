package tunewhen

import kotlinx.coroutines.flow.toList
import kotlinx.coroutines.runBlocking
import kotlin.test.AfterTest
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertIs
import kotlin.test.assertNotEquals
import kotlin.test.assertNull
import kotlin.test.assertTrue

class LibraryTest {
    private val file = createTempDirectory().resolve("db")
    private val library = runBlocking { Library.open(file, tagger) }
    private val danceTrack = TrackId.Path(floor.path)
    private val lullabyTrack = TrackId.Path(lullaby.path)

    @AfterTest
    fun close() = library.close()

    private suspend fun scan() = library.scan(listOf(getInputFile("music"))).awaitReport()

    @Test
    fun taughtPlaylistMatchesCli() = runWithTimeout {
        assertEquals(ScanReport(2, 0, 0, 0, 0), scan())
        library.teach("focus", listOf(lullabyTrack))
        library.recordPlay(danceTrack, "gym")
        val other = createTempDirectory().resolve("db")
        runCli("scan", getInputFile("music"), "--library", other)
        runCli("teach", "focus", lullaby, "--library", other)
        runCli("played", floor, "--context", "gym", "--library", other)
        for ((words, first) in listOf("focus" to lullabyTrack, "gym" to danceTrack)) {
            val expected = runCli("playlist", words, "--ranked", "--library", other)
            val picks = library.playlist(PlaylistQuery(words, ranked = true)).picks
            assertEquals(
                expected.map { TrackId.Path(it["path"].asString) to it["score"].asFloat },
                picks.map {
                    it.track.id to
                        it.score
                },
            )
            assertEquals(first, picks.first().track.id)
        }
        assertEquals(1, library.undoLessons("focus"))
    }

    @Test
    fun catalogueScanReportsEachStepAndClosesEveryDescriptor() = runWithTimeout {
        val directory = createLinkedCopies("long.mp3", 3).also { it.resolve("notes.mp3").writeText("words") }
        scan()
        val before = countOpenDescriptors()
        val events = library.scan(FileCatalogue(directory), threads = 2).toList()
        assertEquals(before, countOpenDescriptors())
        assertEquals((0..4).toList(), events.filterIsInstance<ScanEvent.Progress>().map { it.done })
        assertIs<TunewhenException.Unsupported>(events.filterIsInstance<ScanEvent.Failed>().single().error)
        assertEquals(ScanEvent.Finished(ScanReport(3, 0, 0, 0, 1)), events.last())
        directory.resolve("0-long.mp3").delete()
        assertEquals(ScanReport(0, 2, 0, 1, 1), library.scan(FileCatalogue(directory)).awaitReport())
    }

    @Test
    fun importedPlaylistAndPlaysAffectSuggestions() = runWithTimeout {
        scan()
        val report = library.import("${lullaby.path}\nabsent.mp3\n".toByteArray(), "Night drive.m3u")
        assertEquals(ImportReport("Night drive", listOf("car", "night"), 1, 0, listOf("absent.mp3")), report)
        assertEquals(emptyList(), library.suggest())
        library.recordPlay(danceTrack, "party")
        assertEquals("party", library.suggest().first().label)
        assertEquals("dance", library.suggest(listOf(danceTrack)).contexts.first { it.label != "party" }.label)
        assertContains(library.playlist("car").m3u, lullaby.path)
    }

    @Test
    fun profileIsExportedErasedAndRestored() = runWithTimeout {
        scan()
        library.learnPlaylist("app", "Sleep", listOf(lullabyTrack))
        library.recordPlay(danceTrack, skipped = true)
        val (summary, json) = library.profileSummary() to library.exportProfile()
        assertEquals(1 to listOf("Sleep"), summary.skips to summary.playlists)
        library.eraseProfile()
        assertEquals(0, library.profileSummary().skips)
        library.restoreProfile(json)
        assertEquals(summary, library.profileSummary())
    }

    @Test
    fun appSuppliedEmbeddingsAffectScores() = runWithTimeout {
        val tagging = tagger.tag(floor).tagging!!
        val id = library.add("own", tagging.embedding, 200.0, TrackMetadata(title = "Ünï 🎵"))
        assertEquals("Ünï 🎵", library.track(id)!!.metadata.title)
        val (neutral, userEmbedding) = library.tagging(id) to List(tagger.model.userSize) { 0.5f }
        library.setListeningFactors(id, userEmbedding)
        library.setUserEmbedding(userEmbedding)
        assertEquals(userEmbedding, library.userEmbedding())
        assertNotEquals(neutral!!.contexts, library.tagging(id)!!.contexts)
        assertNotEquals(tagging.contexts, library.personalise(tagging).contexts)
        assertTrue(library.remove(id))
        assertNull(library.tagging(id))
        assertEquals(lullabyTrack, library.add(lullaby))
    }

    @Test
    fun copiesShareARecordingAndEraseRemovesAFileKnownOnlyFromHistory() = runWithTimeout {
        scan()
        val copy = library.addForHistory(floor.copyTo(createTempDirectory().resolve("copy.mp3")))
        library.teach("attic", listOf(copy))
        assertEquals(library.track(danceTrack)!!.recording, library.track(copy)!!.recording)
        assertEquals(listOf(danceTrack), library.playlist("attic").picks.map { it.track.id })
        library.eraseProfile()
        assertNull(library.track(copy))
        val similar = library.playlist(PlaylistQuery(like = listOf(copy), ranked = true))
        assertEquals(listOf(lullabyTrack) to 0, similar.picks.map { it.track.id } to similar.tracksInOtherSpace)
    }

    @Test
    fun closingLeavesNoDescriptorOpen() = runWithTimeout {
        val before = countOpenDescriptors()
        repeat(50) { Tagger().use { own -> Library.open(file.resolveSibling("other"), own).use { it.add(floor) } } }
        assertTrue(countOpenDescriptors() <= before)
    }
}
