package tunewhen.android

import android.content.Context
import android.content.res.XmlResourceParser
import android.os.Build
import org.xmlpull.v1.XmlPullParser
import tunewhen.LibraryDirectory
import tunewhen.XmlTag
import java.io.File

private const val ANDROID_NAMESPACE: String = "http://schemas.android.com/apk/res/android"

/** An upper bound on the APKs that the system, its overlays and an app load together. */
private const val MAX_APKS: Int = 256

internal fun locateLibraryFile(context: Context): File {
    // If the rules cannot be read, the library must still be excluded from cloud backup.
    val rules = runCatching { readExtractionRules(context) }.getOrDefault(emptyList())
    return LibraryDirectory.resolveLibraryFile(context.filesDir, context.noBackupFilesDir, rules)
}

/** The app's effective rules, if they distinguish cloud backup from device transfer. */
private fun readExtractionRules(context: Context): List<XmlTag> {
    if (minOf(Build.VERSION.SDK_INT, context.applicationInfo.targetSdkVersion) < 31) return emptyList()
    val rules = (1..MAX_APKS).firstNotNullOfOrNull { runCatching { findRulesResourceId(context, it) }.getOrNull() }
    if (rules == null || rules == 0) return emptyList()
    return buildList {
        context.resources.getXml(rules).forEachTag {
            add(XmlTag(name, depth, getAttributeValue(null, "domain"), getAttributeValue(null, "path")))
        }
    }
}

/** ApplicationInfo hides the attribute. Null if this APK is a split, a WebView or the system's. */
private fun findRulesResourceId(context: Context, apk: Int): Int? {
    var isBase = false
    var rules = 0
    context.assets.openXmlResourceParser(apk, "AndroidManifest.xml").forEachTag {
        val attribute = { name: String -> getAttributeValue(null, name) }
        if (name == "manifest") isBase = attribute("package") == context.packageName && attribute("split") == null
        if (name == "application") rules = getAttributeResourceValue(ANDROID_NAMESPACE, "dataExtractionRules", 0)
    }
    return rules.takeIf { isBase }
}

private fun XmlResourceParser.forEachTag(visit: XmlResourceParser.() -> Unit): Unit = use {
    while (next() != XmlPullParser.END_DOCUMENT) {
        if (eventType == XmlPullParser.START_TAG) visit()
    }
}
