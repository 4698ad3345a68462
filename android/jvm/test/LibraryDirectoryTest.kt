package tunewhen

import kotlin.test.Test
import kotlin.test.assertEquals

class LibraryDirectoryTest {
    private val files = createTempDirectory()
    private val noBackup = createTempDirectory()
    private val cloud = XmlTag("cloud-backup", 2)
    private val transfer = XmlTag("device-transfer", 2)
    private val exclusion = XmlTag("exclude", 3, "file", "tunewhen")

    private fun resolveLibraryFile(vararg rules: XmlTag) =
        LibraryDirectory.resolveLibraryFile(files, noBackup, rules.toList())

    @Test
    fun filesDirectoryIsUsedOnlyIfExcludedFromCloudBackup() {
        assertEquals(files, resolveLibraryFile(transfer, cloud, exclusion).parentFile.parentFile)
        val unsafe = listOf(
            resolveLibraryFile(),
            resolveLibraryFile(cloud),
            resolveLibraryFile(cloud, transfer, exclusion),
            resolveLibraryFile(cloud, exclusion, XmlTag("include", 3, "file", "tunewhen/library.db")),
            resolveLibraryFile(cloud, XmlTag("exclude", 3, "database", "tunewhen")),
            resolveLibraryFile(cloud, XmlTag("exclude", 3, "file", "tunewhen/library.db")),
        )
        assertEquals(setOf(noBackup), unsafe.map { it.parentFile.parentFile }.toSet())
    }

    @Test
    fun libraryMovesWhenRulesChange() {
        resolveLibraryFile().apply { parentFile.mkdirs() }.writeText("plays")
        assertEquals("plays", resolveLibraryFile(cloud, exclusion).readText())
        assertEquals("plays" to 0, resolveLibraryFile().readText() to files.list()!!.size)
    }
}
