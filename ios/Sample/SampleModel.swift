import Foundation
import Tunewhen

#if canImport(Combine)
import Combine
#else
/// With these, the model is compiled on Linux too.
protocol ObservableObject {}
@propertyWrapper struct Published<Value> { var wrappedValue: Value }
#endif

@MainActor
final class SampleModel: ObservableObject {
    @Published var status: String = ""
    @Published var contexts: [Score] = []
    @Published var picks: [Pick] = []
    @Published var reportJson: String?

    private let libraryTask: Task<Library, Error> = Task { try await Library() }
    private var task: Task<Void, Never>?
    private var playlistContext: String = ""
    private var picked: URL?

    func add(_ url: URL) {
        picked = url
        startTask { library in self.show(try await library.tagging(library.add(url))) }
    }

    func scan(_ catalogue: some Catalogue, onAllowed: @escaping @MainActor () -> Void) {
        startTask { library in
            for try await event in library.scanEvents(catalogue) {
                switch event {
                case .progress(let done, let total):
                    if done == 0 { onAllowed() }
                    self.status = "\(done) of \(total)"
                case .failed: break
                case .finished(let report):
                    self.status = "\(report.analysed) new, \(report.unchanged) known, \(report.failed) failed"
                }
            }
        }
    }

    func makePlaylist(_ context: String) {
        playlistContext = context
        startTask(showPlaylist)
    }

    func teach(_ track: TrackId, fits: Bool) {
        startTask { library in
            try await library.teach(self.playlistContext, tracks: [track], fits: fits)
            try await self.showPlaylist(library)
        }
    }

    func recordPlay(_ track: TrackId) {
        startTask { try await $0.recordPlay(track, context: self.playlistContext) }
    }

    func listen(_ open: @escaping @MainActor (Tagger) -> AsyncThrowingStream<Moment, Error>) {
        status = "Listening…"
        startTask { library in
            for try await moment in open(try Tagger()) {
                guard let tagging = moment.tagging else {
                    self.show(nil)
                    continue
                }
                self.show(try await library.personalise(tagging))
            }
        }
    }

    /// Times the last file picked, if any.
    func runBenchmark(deviceName: String) {
        startTask { _ in
            let settings = BenchmarkSettings(
                deviceName: deviceName, track: self.picked.flatMap(Self.contents))
            self.status = "This takes about 70 s…"
            let report = try await benchmark(settings)
            (self.status, self.reportJson) = (report.text, report.json)
        }
    }

    func stop() { task?.cancel() }

    private nonisolated static func contents(of url: URL) -> Data? {
        #if canImport(Darwin)
        let isScoped = url.startAccessingSecurityScopedResource()
        defer { if isScoped { url.stopAccessingSecurityScopedResource() } }
        #endif
        return try? Data(contentsOf: url)
    }

    private func showPlaylist(_ library: Library) async throws {
        let playlist = try await library.playlist(playlistContext)
        picks = playlist.picks
        status = playlist.isShort ? "Only \(picks.count) tracks fit" : ""
    }

    private func show(_ tagging: Tagging?) {
        contexts = Array(tagging?.contexts.prefix(5) ?? [])
        status = tagging == nil ? "No music" : ""
    }

    /// Runs one task at a time, cancelling the previous one.
    private func startTask(_ work: @escaping @MainActor (Library) async throws -> Void) {
        stop()
        task = Task {
            do {
                try await work(libraryTask.value)
            } catch {
                if !(error is CancellationError) { status = error.localizedDescription }
            }
        }
    }
}
