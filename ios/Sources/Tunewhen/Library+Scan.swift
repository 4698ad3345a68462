import Foundation

/// Lists and opens a platform's tracks.
public protocol Catalogue: AudioProvider {
    /// The common prefix of its ids. A scan marks unlisted tracks with this prefix as missing.
    var scope: String { get }

    func list() async throws -> [ListedTrack]
}

/// Receives a scan's events serially, on the scan's worker threads.
public typealias ScanListener = @Sendable (ScanEvent) -> Void

extension Library {
    /// Analyses new and changed tracks, and throttles while the device is hot. `threads` defaults to half of
    /// the cores. Each track is stored on completion, so the next scan resumes a cancelled one.
    @discardableResult
    public func scan(_ catalogue: some Catalogue, threads: Int32? = nil, onEvent: ScanListener? = nil)
        async throws -> ScanReport
    {
        let tracks = try await catalogue.list()
        return try await runCancellable {
            try native.scanCatalogue(
                scope: catalogue.scope, tracks: tracks, provider: catalogue, threads: threads,
                observer: ScanObserver(onEvent), job: $0)
        }
    }

    /// Recursively scans the audio files in `directory`.
    @discardableResult
    public func scan(_ directory: URL, threads: Int32? = nil, onEvent: ScanListener? = nil) async throws
        -> ScanReport
    {
        try await directory.withSecurityScope {
            try await runCancellable {
                try native.scanDirectories(
                    directories: [directory.path], threads: threads, observer: ScanObserver(onEvent), job: $0)
            }
        }
    }

    /// A scan as a sequence. It starts at once, and is cancelled when its consumer stops.
    public func scanEvents(_ catalogue: some Catalogue) -> AsyncThrowingStream<ScanEvent, Error> {
        makeCancellableStream { yield in try await scan(catalogue, onEvent: yield) }
    }
}

private final class ScanObserver: NativeScanObserver {
    private let listener: ScanListener?

    init(_ listener: ScanListener?) { self.listener = listener }

    func onEvent(event: ScanEvent) { listener?(event) }

    func heat() -> Heat {
        #if canImport(Darwin)
        switch ProcessInfo.processInfo.thermalState {
        case .nominal: .normal
        case .fair: .warm
        default: .hot
        }
        #else
        .normal
        #endif
    }
}
