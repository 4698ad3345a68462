import Foundation

extension Library {
    /// Returns named playlists for a home screen, the most personal first. `minutes` overrides `tracks`.
    public func mixes(tracks: Int = 25, minutes: Double? = nil, seed: Int64? = nil, at date: Date = Date())
        async throws -> [Mix]
    {
        try await runInBackground {
            try native.mixes(
                tracks: Int32(clamping: tracks), minutes: minutes, seed: seed, atMs: date.unixMs,
                zone: TimeZone.current.identifier)
        }
    }

    /// Lists the library's artists that sound like `artist`, the most similar first.
    public func similarArtists(to artist: String, count: Int = 10) async throws -> [SimilarArtist] {
        try await runInBackground { try native.similarArtists(artist: artist, count: Int32(clamping: count)) }
    }

    /// Without `artist`, every track with that album title counts.
    public func similarAlbums(to album: String, artist: String? = nil, count: Int = 10) async throws
        -> [SimilarAlbum]
    {
        try await runInBackground {
            try native.similarAlbums(album: album, artist: artist, count: Int32(clamping: count))
        }
    }
}
