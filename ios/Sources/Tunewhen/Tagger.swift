import Foundation

/// A loaded model. Its asynchronous calls stop when their task is cancelled, and otherwise throw
/// `TunewhenError`.
public struct Tagger: Sendable {
    let native: NativeTagger

    public init(_ source: ModelSource = .builtIn) throws {
        native = try NativeTagger(model: source)
    }

    public var model: ModelInfo { native.model() }

    /// Tags a file, or an item's `assetURL`, with AVFoundation as the fallback decoder.
    public func tag(_ url: URL, depth: Depth = .excerpts, onProgress: ProgressListener? = nil) async throws
        -> Analysis
    {
        try await url.withSecurityScope {
            try await tag(url.absoluteString, from: URLProvider(), depth: depth, onProgress: onProgress)
        }
    }

    /// Tags the contents of a file.
    public func tag(_ data: Data, depth: Depth = .excerpts, onProgress: ProgressListener? = nil) async throws
        -> Analysis
    {
        try await runCancellable(onProgress) { try native.tagBytes(bytes: data, depth: depth, job: $0) }
    }

    /// The caller retains ownership of the descriptor, and must keep it open until this returns.
    public func tag(_ file: Descriptor, depth: Depth = .excerpts, onProgress: ProgressListener? = nil)
        async throws -> Analysis
    {
        try await runCancellable(onProgress) { try native.tagDescriptor(file: file, depth: depth, job: $0) }
    }

    /// Tags a track that `provider` opens, or decodes.
    public func tag(
        _ id: String, from provider: any AudioProvider, depth: Depth = .excerpts,
        onProgress: ProgressListener? = nil
    ) async throws -> Analysis {
        try await runCancellable(onProgress) {
            try native.tagProvided(id: id, provider: provider, depth: depth, job: $0)
        }
    }

    /// Computes the scores of an embedding from an earlier result.
    public func score(_ embedding: [Float]) throws -> Tagging {
        try native.score(embedding: embedding)
    }

    /// Emits a smoothed result every 3 s of `audio`. A format change resets the timestamps.
    public func listen<Audio: AsyncSequence & Sendable>(to audio: Audio) -> AsyncThrowingStream<Moment, Error>
    where Audio.Element == PcmChunk {
        makeCancellableStream { yield in
            var stream: LiveStream?
            for try await chunk in audio {
                try Task.checkCancellation()
                if stream?.format != chunk.format { stream = try live(chunk.format) }
                try stream?.push(chunk.bytes).forEach(yield)
            }
            try stream?.finish().forEach(yield)
        }
    }

    /// Starts an unbounded stream, for a caller that pushes from its own thread.
    public func live(_ format: PcmFormat) throws -> LiveStream {
        LiveStream(batcher: try Batcher(self, format, isLive: true), format: format)
    }

    /// Starts tagging one track from its PCM.
    public func trackStream(_ format: PcmFormat) throws -> TrackStream {
        TrackStream(batcher: try Batcher(self, format, isLive: false))
    }
}

/// Measures the latency of each stage on this device. Takes about 70 s by default.
public func benchmark(
    _ settings: BenchmarkSettings = BenchmarkSettings(), onProgress: ProgressListener? = nil
) async throws -> BenchmarkReport {
    try await runCancellable(onProgress) { try nativeBenchmark(settings: settings, job: $0) }
}
