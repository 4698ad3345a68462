package tunewhen

import guide.Guide
import guide.snippets
import kotlin.test.Test
import kotlin.test.assertContains

class GuideTest {
    @Test
    fun everySnippetRuns() = runWithTimeout {
        val library = Library.open(createTempDirectory().resolve("db"))
        library.scan(listOf(getInputFile("music"))).awaitReport()
        val guide = Guide(tagger, library)
        snippets.forEach { guide.it() }
        for (expected in listOf("label=dance", "floor.mp3", "Finished", "p99 ms", "NotFound")) {
            assertContains(guide.printed, expected)
        }
    }
}
