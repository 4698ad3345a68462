package tunewhen

import kotlinx.coroutines.runBlocking
import kotlin.test.AfterTest
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertNull
import kotlin.test.assertTrue

class PersonalTest {
    private val file = createTempDirectory().resolve("db")
    private val library = runBlocking {
        val embeddings = listOf(floor, lullaby).map { tagger.tag(it).tagging!!.embedding }
        val random = java.util.Random(1)
        Library.open(file, tagger).apply {
            // Even tracks are like the dance track, and odd ones like the lullaby.
            for (index in 0 until 60) {
                val embedding = embeddings[index % 2].map { it + 0.8f * (random.nextFloat() - 0.5f) }
                val metadata = TrackMetadata(artist = "Artist ${index % 20}", album = "Album ${index % 20}")
                add("$index", embedding, 200.0 + index, metadata)
            }
        }
    }

    @AfterTest
    fun close() = library.close()

    private fun getIds(picks: List<Pick>) = picks.map { (it.track.id as TrackId.App).id }

    @Test
    fun radioMatchesCliAndResumes() = runWithTimeout {
        val input = file.resolveSibling("feedback").apply { writeText("skipped\nplayed\n") }
        val expected = runCli("radio", "sleep", "--seed", 1, "--user", "cli", "--library", file, stdin = input)
        assertNull(library.resumeRadio())
        val picks = library.radio(PlaylistQuery("sleep", seed = 1)).use { radio ->
            val first = radio.peek(3).first()
            assertEquals(first, radio.nextTrack())
            radio.recordFeedback(first.track.id, Feedback.SKIPPED)
            val second = radio.nextTrack()!!
            radio.recordFeedback(second.track.id, Feedback.PLAYED)
            listOf(first, second, radio.nextTrack()!!)
        }
        assertEquals(expected.map { it["path"].asString }, getIds(picks))
        val resumed = library.resumeRadio()!!.use { getIds(it.peek(27)) }
        assertEquals(30, (resumed + getIds(picks)).distinct().size)
    }

    @Test
    fun mixesMatchCliAndStartRadios() = runWithTimeout {
        val expected = runCli("mixes", "-n", 5, "--seed", 1, "--at", 1_700_000_000, "--library", file)
        val mixes = library.mixes(tracks = 5, seed = 1, atMs = 1_700_000_000_000)
        assertEquals(expected.map { it["name"].asString }, mixes.map { it.name })
        val firstTracks = expected.first().getAsJsonArray("tracks").map { it.asJsonObject["path"].asString }
        assertEquals(firstTracks, getIds(mixes.first().picks))
        assertEquals(5, library.radio(mixes.last().query).use { it.peek(5) }.size)
    }

    @Test
    fun ratingsBelongToOneUser() = runWithTimeout {
        val track = TrackId.App("7")
        library.forUser("Guest").use { guest ->
            guest.rate(listOf(track), Rating.FAVOURITE)
            assertEquals(Rating.FAVOURITE to null, guest.getRating(track) to library.getRating(track))
            assertEquals("7", getIds(guest.playlist(PlaylistQuery(ranked = true)).picks).first())
            assertEquals(listOf("guest"), library.listUsers())
            assertFailsWith<TunewhenException.InvalidArgument> { guest.eraseProfile(tracksToo = true) }
        }
    }

    @Test
    fun unlikePathAndSimilarGroupsFollowTheSound() = runWithTimeout {
        val (start, end) = listOf("0", "1").map(TrackId::App)
        assertTrue(getIds(library.playlist(PlaylistQuery(unlike = listOf(start))).picks).all { it.toInt() % 2 == 1 })
        val path = getIds(library.playlist(PlaylistQuery(tracks = 6, path = PlaylistPath(start, end))).picks)
        assertEquals(listOf("0", "1"), listOf(path.first(), path[5]))
        val artists = runCli("similar", "--artist", "Artist 1", "--library", file).map { it["artist"].asString }
        assertEquals(9 to artists, artists.size to library.similarArtists("Artist 1").map { it.artist })
        assertEquals(artists, library.similarAlbums("Album 1").map { it.artist })
    }
}
