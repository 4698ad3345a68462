package tunewhen.sample

import android.content.Context
import android.graphics.Typeface
import android.widget.Button
import android.widget.EditText
import android.widget.HorizontalScrollView
import android.widget.LinearLayout
import android.widget.ScrollView
import android.widget.TextView

typealias Action = Pair<String, () -> Unit>

/** Buttons, a field for words, some text, and a list. */
class Screen(private val context: Context, actions: List<Action>) {
    val words: EditText = EditText(context).apply {
        hint = "A context, such as running"
        setSingleLine()
    }
    val text: TextView = TextView(context).apply { typeface = Typeface.MONOSPACE }
    private val list: LinearLayout = createColumn()
    val root: ScrollView = ScrollView(context).apply {
        fitsSystemWindows = true
        val scrollingText = HorizontalScrollView(context).apply { addView(text) }
        val buttonRow = createButtonRow(actions)
        addView(createColumn().apply { listOf(buttonRow, words, scrollingText, list).forEach(::addView) })
    }

    fun showRows(rows: List<Pair<String, List<Action>>>) {
        list.removeAllViews()
        for ((title, actions) in rows) {
            list.addView(TextView(context).apply { text = title })
            list.addView(createButtonRow(actions))
        }
    }

    private fun createColumn(): LinearLayout = LinearLayout(context).apply { orientation = LinearLayout.VERTICAL }

    private fun createButtonRow(actions: List<Action>): HorizontalScrollView {
        val row = LinearLayout(context)
        for ((label, onClick) in actions) {
            val button = Button(context)
            button.text = label
            button.setOnClickListener { onClick() }
            row.addView(button)
        }
        return HorizontalScrollView(context).apply { addView(row) }
    }
}
