/// An endless queue that follows the user's feedback. Copies of this value share one queue.
public struct Radio: Sendable {
    let native: NativeRadio

    /// Takes the next track. Nil only if no track of the library fits the query.
    public func nextTrack() async throws -> Pick? {
        try await runInBackground { try native.nextTrack() }
    }

    /// Returns the next `count` tracks, up to 100, without taking them. Feedback changes them.
    public func peek(_ count: Int) async throws -> [Pick] {
        try await runInBackground { try native.peek(count: Int32(clamping: count)) }
    }

    /// Stores `feedback` in the user's history, so do not also call `Library.recordPlay`.
    public func recordFeedback(_ feedback: Feedback, for track: TrackId) async throws {
        try await runInBackground { try native.recordFeedback(track: track, feedback: feedback) }
    }
}

extension Library {
    /// Starts a radio, which replaces the one that `resumeRadio` returns. An empty query follows the history.
    public func radio(_ query: PlaylistQuery = PlaylistQuery()) async throws -> Radio {
        Radio(native: try await runInBackground { try native.radio(query: query) })
    }

    public func radio(_ words: String) async throws -> Radio {
        try await radio(PlaylistQuery(words: words))
    }

    /// Continues the radio that this user started last, also after a restart of the app.
    public func resumeRadio() async throws -> Radio? {
        try await runInBackground { try native.resumeRadio() }.map(Radio.init)
    }
}
