#if os(iOS)
import MediaPlayer

/// The songs in the Music app. The app needs an `NSAppleMusicUsageDescription`, and a scan asks the
/// user for access. Songs with DRM, and those only in the cloud, fail as `TunewhenError.Protected`.
public final class MusicLibrary: Catalogue {
    public let scope: String = "music-library:"

    public init() {}

    public func list() async throws -> [ListedTrack] {
        guard await MPMediaLibrary.requestAuthorization() == .authorized else {
            throw TunewhenError.Io(message: "the user has not allowed access to the music library")
        }
        return try await runCancellable { [scope] job in
            guard let items = MPMediaQuery.songs().items else {
                throw TunewhenError.Io(message: "the music library is not available")
            }
            return try items.map { item in
                if job.isCancelled() { throw CancellationError() }
                return ListedTrack(
                    id: scope + String(item.persistentID),
                    // The size is unavailable. This value triggers a rescan after a download.
                    sizeBytes: item.assetURL == nil ? 0 : 1,
                    durationS: item.playbackDuration,
                    metadata: TrackMetadata(
                        title: item.title, artist: item.artist, album: item.albumTitle, genre: item.genre,
                        tempoBpm: item.beatsPerMinute > 0 ? Float(item.beatsPerMinute) : nil))
            }
        }
    }

    /// The item of a track that a scan found, for a player.
    public func item(_ track: TrackId) -> MPMediaItem? {
        guard case .app(let id) = track, id.hasPrefix(scope), let number = UInt64(id.dropFirst(scope.count))
        else { return nil }
        let byId = MPMediaPropertyPredicate(
            value: NSNumber(value: number), forProperty: MPMediaItemPropertyPersistentID)
        return MPMediaQuery(filterPredicates: [byId]).items?.first
    }

    public func openFile(id: String) -> Descriptor? { nil }

    public func openDecoder(id: String) throws -> (any AudioDecoder)? {
        try autoreleasepool {
            guard let item = item(.app(id: id)) else { throw SourceError.NotFound }
            if item.hasProtectedAsset { throw SourceError.Protected }
            guard let url = item.assetURL else {
                throw item.isCloudItem ? SourceError.NotDownloaded : .Protected
            }
            return try AssetDecoder(url)
        }
    }
}
#endif
