import Foundation

/// A user's tracks, plays and lessons, in one file, which is closed when the last copy of this value is
/// released. Its calls throw `TunewhenError`. A write is committed when its call returns.
public struct Library: Sendable {
    let native: NativeLibrary

    /// Opens the library in `file`. Defaults to the app's library, which is excluded from backups.
    public init(file: URL? = nil, tagger: Tagger? = nil) async throws {
        native = try await runInBackground {
            try NativeLibrary(
                path: (file ?? Self.prepareDefaultFile()).path, tagger: (tagger ?? Tagger()).native)
        }
    }

    private init(native: NativeLibrary) {
        self.native = native
    }

    /// Returns the same tracks and analyses, with the history of the user `name`. The empty name is the
    /// default user.
    public func forUser(_ name: String) throws -> Library {
        Library(native: try native.forUser(name: name))
    }

    /// Lists the named users who have stored anything.
    public func listUsers() async throws -> [String] {
        try await runInBackground { try native.listUsers() }
    }

    private static func prepareDefaultFile() throws -> URL {
        var directory = try FileManager.default
            .url(for: .applicationSupportDirectory, in: .userDomainMask, appropriateFor: nil, create: true)
        #if os(macOS)
        // Outside a sandbox, all apps share that directory.
        directory.appendPathComponent(Bundle.main.bundleIdentifier ?? ProcessInfo.processInfo.processName)
        #endif
        directory.appendPathComponent("tunewhen", isDirectory: true)
        #if canImport(Darwin)
        try FileManager.default.createDirectory(at: directory, withIntermediateDirectories: true)
        var values = URLResourceValues()
        values.isExcludedFromBackup = true
        try directory.setResourceValues(values)
        #endif
        return directory.appendingPathComponent("library.db")
    }

    /// Analyses and stores one track, such as a picked document, with its URL as its id.
    @discardableResult
    public func add(_ url: URL) async throws -> TrackId {
        try await url.withSecurityScope {
            try await add(ListedTrack(id: url.absoluteString), from: URLProvider())
        }
    }

    /// Adds a file only to record a play or a lesson. `eraseProfile` removes it, unless a scan has listed it.
    @discardableResult
    public func addForHistory(_ file: URL) async throws -> TrackId {
        try await file.withSecurityScope {
            try await runInBackground { try native.addPathForHistory(path: file.path) }
        }
        return .path(path: file.path)
    }

    /// Analyses and stores one track, as a catalogue scan does.
    @discardableResult
    public func add(_ track: ListedTrack, from provider: any AudioProvider) async throws -> TrackId {
        try await runCancellable { try native.addListed(track: track, provider: provider, job: $0) }
        return .app(id: track.id)
    }

    /// Adds a track whose stream has been finished.
    @discardableResult
    public func add(_ id: String, stream: TrackStream, metadata: TrackMetadata = .init()) async throws
        -> TrackId
    {
        try await runInBackground {
            try native.addStream(id: id, finished: stream.batcher.native, metadata: metadata)
        }
        return .app(id: id)
    }

    /// Adds a track whose embedding was computed elsewhere, by the same model.
    @discardableResult
    public func add(_ id: String, embedding: [Float], durationS: Double, metadata: TrackMetadata = .init())
        async throws -> TrackId
    {
        try await runInBackground {
            try native.addEmbedding(id: id, embedding: embedding, durationS: durationS, metadata: metadata)
        }
        return .app(id: id)
    }

    /// Removes a track, and returns whether it existed. Its history is kept only if another copy remains.
    @discardableResult
    public func remove(_ track: TrackId) async throws -> Bool {
        try await runInBackground { try native.remove(track: track) }
    }

    public func track(_ id: TrackId) async throws -> Track? {
        try await runInBackground { try native.track(track: id) }
    }

    public func playlist(_ query: PlaylistQuery) async throws -> Playlist {
        try await runInBackground { try native.playlist(query: query) }
    }

    public func playlist(_ words: String) async throws -> Playlist {
        try await playlist(PlaylistQuery(words: words))
    }

    /// Describes a playlist, and suggests tracks to remove and to add.
    public func suggest(for tracks: [TrackId]) async throws -> Suggestion {
        try await runInBackground { try native.suggestFor(tracks: tracks) }
    }

    /// Ranks the contexts that the user usually plays at this time. Empty if there are too few plays.
    public func suggest(at date: Date = Date()) async throws -> [Score] {
        try await runInBackground {
            try native.suggestAt(timeMs: date.unixMs, zone: TimeZone.current.identifier)
        }
    }
}

extension Date {
    /// A date that is not representable maps to -1, which core rejects.
    var unixMs: Int64 { Int64(exactly: (timeIntervalSince1970 * 1000).rounded()) ?? -1 }
}
