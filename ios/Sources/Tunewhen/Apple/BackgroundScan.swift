#if os(iOS)
@preconcurrency import BackgroundTasks

/// Scans the music library in the background, while the device is charging and idle.
///
/// The app's Info.plist must list `identifier` under `BGTaskSchedulerPermittedIdentifiers`, and
/// `processing` under `UIBackgroundModes`.
public enum BackgroundScan {
    public static let identifier: String = "tunewhen.scan"

    /// Call it once, before the app has finished launching. False if Info.plist does not allow it.
    @discardableResult
    public static func register(
        library: @escaping @Sendable () async throws -> Library = { try await Library() }
    ) -> Bool {
        BGTaskScheduler.shared.register(forTaskWithIdentifier: identifier, using: nil) { @Sendable task in
            let sendableTask = SendableTask(task: task)
            try? schedule()
            let scan = Task {
                let report = try? await library().scan(MusicLibrary())
                sendableTask.task.setTaskCompleted(success: report != nil)
            }
            task.expirationHandler = { @Sendable in scan.cancel() }
        }
    }

    /// Call it once the user has allowed access. Each run schedules the next.
    public static func schedule() throws {
        let request = BGProcessingTaskRequest(identifier: identifier)
        request.requiresExternalPower = true
        request.earliestBeginDate = Date(timeIntervalSinceNow: 3_600)
        try BGTaskScheduler.shared.submit(request)
    }
}

/// A task's completion may be set from any thread.
private struct SendableTask: @unchecked Sendable {
    let task: BGTask
}
#endif
