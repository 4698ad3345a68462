package tunewhen.android

import android.content.Context
import android.content.Intent
import android.content.IntentFilter
import android.os.BatteryManager
import android.os.Build
import android.os.PowerManager
import tunewhen.Heat

/** From `THERMAL_STATUS_LIGHT` to below `THERMAL_STATUS_SEVERE`. */
private val WARM_STATUSES: IntRange = 1..2
private val WARM_BATTERY_TENTHS_C: IntRange = 400..449

/** Uses the system's thermal status from Android 10, and the battery temperature on earlier versions. */
internal fun readThermalState(context: Context): Heat = if (Build.VERSION.SDK_INT >= 29) {
    // Called by reflection, so that the whole library compiles against API 23.
    val power = context.getSystemService(PowerManager::class.java)
    classifyHeat(PowerManager::class.java.getMethod("getCurrentThermalStatus").invoke(power) as Int, WARM_STATUSES)
} else {
    val battery = context.registerReceiver(null, IntentFilter(Intent.ACTION_BATTERY_CHANGED))
    classifyHeat(battery?.getIntExtra(BatteryManager.EXTRA_TEMPERATURE, 0) ?: 0, WARM_BATTERY_TENTHS_C)
}

private fun classifyHeat(level: Int, warm: IntRange): Heat = when {
    level < warm.first -> Heat.NORMAL
    level in warm -> Heat.WARM
    else -> Heat.HOT
}
