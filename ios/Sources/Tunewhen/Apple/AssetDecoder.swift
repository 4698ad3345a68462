#if canImport(AVFoundation)
import AVFoundation

/// Decodes through AVAssetReader, which is the only way to read the music library's items.
/// Core uses it from one thread at a time, and that thread may block.
final class AssetDecoder: AudioDecoder, @unchecked Sendable {
    private let asset: AVURLAsset
    private var loaded: Result<(track: AVAssetTrack, duration: CMTime), Error> = .failure(
        SourceError.NotFound)
    private var start: CMTime = .zero
    private var reading: (reader: AVAssetReader, output: AVAssetReaderTrackOutput)?

    init(_ url: URL) throws {
        asset = AVURLAsset(url: url, options: [AVURLAssetReferenceRestrictionsKey: Self.forbidAll])
        let done = DispatchSemaphore(value: 0)
        Task {
            do { loaded = .success(try await load()) } catch { loaded = .failure(Self.toSourceError(error)) }
            done.signal()
        }
        done.wait()
        _ = try loaded.get()
    }

    /// Prevents a file from referencing external media.
    private static let forbidAll: UInt = AVAssetReferenceRestrictions.forbidAll.rawValue

    private func load() async throws -> (track: AVAssetTrack, duration: CMTime) {
        if try await asset.load(.hasProtectedContent) { throw SourceError.Protected }
        guard let track = try await asset.loadTracks(withMediaType: .audio).first else {
            throw SourceError.Unsupported(reason: "expected an audio track in \(asset.url); found none")
        }
        return (track, try await asset.load(.duration))
    }

    func durationS() -> Double? { try? loaded.get().duration.seconds }

    /// AVAssetReader cannot seek, so the next read creates a new reader.
    func seek(timeS: Double) {
        dispose()
        start = CMTime(seconds: timeS, preferredTimescale: 48_000)
    }

    func read() throws -> DecodedPcm? {
        // Core's threads have no autorelease pool.
        try autoreleasepool {
            do { return try readNext() } catch { throw Self.toSourceError(error) }
        }
    }

    private func readNext() throws -> DecodedPcm? {
        let (reader, output) = try reading ?? startReading()
        while let buffer = output.copyNextSampleBuffer() {
            // A buffer with no data only marks an edit.
            guard let data = buffer.dataBuffer,
                let layout = buffer.formatDescription?.audioStreamBasicDescription
            else { continue }
            let format = PcmFormat(
                sampleRateHz: Int32(layout.mSampleRate), channels: Int32(layout.mChannelsPerFrame),
                encoding: .f32)
            return DecodedPcm(
                format: format, startS: buffer.presentationTimeStamp.seconds, bytes: try data.dataBytes())
        }
        if let error = reader.error { throw error }
        return nil
    }

    private func startReading() throws -> (reader: AVAssetReader, output: AVAssetReaderTrackOutput) {
        let settings: [String: Any] = [
            AVFormatIDKey: kAudioFormatLinearPCM,
            AVLinearPCMBitDepthKey: 32,
            AVLinearPCMIsFloatKey: true,
            AVLinearPCMIsBigEndianKey: false,
            AVLinearPCMIsNonInterleaved: false,
        ]
        let reader = try AVAssetReader(asset: asset)
        let output = AVAssetReaderTrackOutput(track: try loaded.get().track, outputSettings: settings)
        output.alwaysCopiesSampleData = false
        guard reader.canAdd(output) else {
            throw SourceError.Unsupported(reason: "this device has no decoder for \(asset.url)")
        }
        reader.add(output)
        reader.timeRange = CMTimeRange(start: start, duration: .positiveInfinity)
        guard reader.startReading() else {
            throw reader.error ?? SourceError.Unreadable(reason: "AVAssetReader failed to start")
        }
        reading = (reader, output)
        return (reader, output)
    }

    func dispose() {
        reading?.reader.cancelReading()
        reading = nil
    }

    /// Any other error, such as an interruption when the app enters the background, is retried later.
    private static func toSourceError(_ error: Error) -> SourceError {
        if let error = error as? SourceError { return error }
        switch (error as? AVError)?.code {
        case .contentIsProtected, .contentIsNotAuthorized: return .Protected
        case .fileFormatNotRecognized, .fileFailedToParse, .decoderNotFound:
            return .Unsupported(reason: error.localizedDescription)
        default: return .Unreadable(reason: error.localizedDescription)
        }
    }
}
#endif
