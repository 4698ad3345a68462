import Foundation

/// Receives the progress of a long-running call, from 0 to 1, on an arbitrary thread.
public typealias ProgressListener = @Sendable (Float) -> Void

#if canImport(Darwin)
private let nativeQueue: DispatchQueue = .global()
#else
// On Linux, tasks run on the global queues, with one thread per core. No task priority maps to this QoS.
private let nativeQueue: DispatchQueue = .global(qos: .userInteractive)
#endif

/// Native calls block, so they run outside the cooperative thread pool.
func runInBackground<T: Sendable>(_ work: @escaping @Sendable () throws -> T) async throws -> T {
    try await withCheckedThrowingContinuation { continuation in
        nativeQueue.async { continuation.resume(with: Result(catching: work)) }
    }
}

/// Runs a native call that stops when the task is cancelled, and returns only once it has.
func runCancellable<T: Sendable>(
    _ onProgress: ProgressListener? = nil, _ work: @escaping @Sendable (NativeJob) throws -> T
) async throws -> T {
    let job = NativeJob()
    let result: T = try await withThrowingTaskGroup(of: Void.self) { reporters in
        defer { reporters.cancelAll() }
        if let onProgress {
            reporters.addTask {
                while true {
                    onProgress(job.progress())
                    try await Task.sleep(for: .milliseconds(100))
                }
            }
        }
        do {
            return try await withTaskCancellationHandler {
                try await runInBackground { try work(job) }
            } onCancel: {
                job.cancel()
            }
        } catch TunewhenError.Cancelled {
            throw CancellationError()
        }
    }
    onProgress?(1)
    return result
}

/// A sequence whose producer is cancelled when its consumer stops.
func makeCancellableStream<Element: Sendable>(
    _ producer: @escaping @Sendable (@escaping @Sendable (Element) -> Void) async throws -> Void
) -> AsyncThrowingStream<Element, Error> {
    AsyncThrowingStream { continuation in
        let task = Task {
            do {
                try await producer { continuation.yield($0) }
                continuation.finish()
            } catch {
                continuation.finish(throwing: error)
            }
        }
        continuation.onTermination = { _ in task.cancel() }
    }
}
