import Foundation

extension Library {
    /// Returns a track's personalised scores, or nil if it has not been analysed as music.
    public func tagging(_ track: TrackId) async throws -> Tagging? {
        try await runInBackground { try native.tagging(track: track) }
    }

    /// Personalises the scores of any audio, such as a result of `Tagger.listen`.
    public func personalise(_ tagging: Tagging) async throws -> Tagging {
        try await runInBackground { try native.personalise(embedding: tagging.embedding) }
    }

    public func recordPlay(
        _ track: TrackId, context: String? = nil, skipped: Bool = false, at date: Date = Date()
    ) async throws {
        try await runInBackground {
            try native.recordPlay(track: track, context: context, skipped: skipped, atMs: date.unixMs)
        }
    }

    /// Replaces the rating of these tracks. Nil clears it.
    public func rate(_ tracks: [TrackId], as rating: Rating?) async throws {
        try await runInBackground { try native.rate(tracks: tracks, rating: rating) }
    }

    public func rating(of track: TrackId) async throws -> Rating? {
        try await runInBackground { try native.getRating(track: track) }
    }

    /// Labels these tracks as positive or negative examples of `context`. A new name creates a context.
    public func teach(_ context: String, tracks: [TrackId], fits: Bool = true) async throws {
        try await runInBackground { try native.teach(context: context, tracks: tracks, fits: fits) }
    }

    /// With no tracks, deletes all the lessons on `context`. Returns the number deleted.
    @discardableResult
    public func undoLessons(_ context: String, tracks: [TrackId] = []) async throws -> Int {
        Int(try await runInBackground { try native.undoLessons(context: context, tracks: tracks) })
    }

    /// Learns from a playlist's title, replacing any earlier playlist from the same `source`.
    public func learnPlaylist(source: String, title: String, tracks: [TrackId]) async throws {
        try await runInBackground { try native.learnPlaylist(source: source, title: title, tracks: tracks) }
    }

    /// Learns from a playlist or a listening history, atomically.
    @discardableResult
    public func importFile(_ file: URL, onProgress: ProgressListener? = nil) async throws -> ImportReport {
        try await file.withSecurityScope {
            try await runCancellable(onProgress) { try native.importPath(path: file.path, job: $0) }
        }
    }

    /// Imports a file's contents. `name` is the title of a playlist that has none.
    @discardableResult
    public func importData(_ data: Data, name: String, onProgress: ProgressListener? = nil) async throws
        -> ImportReport
    {
        try await runCancellable(onProgress) { try native.importBytes(bytes: data, name: name, job: $0) }
    }

    /// Overrides the user embedding that is computed from plays. Nil clears the override.
    public func setUserEmbedding(_ embedding: [Float]?) async throws {
        try await runInBackground { try native.setUserEmbedding(embedding: embedding) }
    }

    public func userEmbedding() async throws -> [Float] {
        try await runInBackground { try native.userEmbedding() }
    }

    /// Overrides the factors that are predicted from the track's audio.
    public func setListeningFactors(_ factors: [Float], for track: TrackId) async throws {
        try await runInBackground { try native.setListeningFactors(track: track, factors: factors) }
    }

    public func profileSummary() async throws -> ProfileSummary {
        try await runInBackground { try native.profileSummary() }
    }

    /// Serialises the plays, lessons, ratings and playlists as JSON.
    public func exportProfile() async throws -> String {
        try await runInBackground { try native.exportProfile() }
    }

    public func restoreProfile(_ json: String) async throws {
        try await runInBackground { try native.restoreProfile(json: json) }
    }

    /// Erases this user's history. `tracksToo`, for the default user only, erases every track and every user.
    public func eraseProfile(tracksToo: Bool = false) async throws {
        try await runInBackground { try native.eraseProfile(tracksToo: tracksToo) }
    }
}
