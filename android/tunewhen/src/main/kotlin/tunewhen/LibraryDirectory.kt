package tunewhen

import java.io.File

/** An element of an app's data extraction rules. The root's depth is 1. */
internal class XmlTag(val name: String, val depth: Int, val domain: String? = null, val path: String? = null)

/**
 * Android never transfers the no-backup directory to a new device, and backs up the files directory to the cloud unless
 * the app's rules exclude it. A library cannot extend those rules, so it reads them.
 */
internal object LibraryDirectory {
    private const val NAME: String = "tunewhen"

    /** Returns the library's file, after moving its directory to where [rules] exclude it from cloud backup. */
    @Synchronized
    fun resolveLibraryFile(filesDirectory: File, noBackupDirectory: File, rules: List<XmlTag>): File {
        val (target, previous) = listOf(filesDirectory, noBackupDirectory).map { File(it, NAME) }
            .let { if (isExcludedFromCloud(rules)) it else it.asReversed() }
        if (!target.exists() && previous.exists() && !previous.renameTo(target)) {
            throw TunewhenException.Library("cannot move the library directory from $previous to $target")
        }
        return File(target, "library.db")
    }

    private fun isExcludedFromCloud(rules: List<XmlTag>): Boolean {
        val cloud = rules.dropWhile { it.name != "cloud-backup" }.drop(1).takeWhile { it.depth > 2 }
        // An `exclude` rule does not override an `include` rule for a path below it.
        return cloud.any { it.name == "exclude" && it.domain == "file" && it.path?.trim('/') == NAME } &&
            cloud.none { it.name == "include" && NAME in it.path.orEmpty() }
    }
}
