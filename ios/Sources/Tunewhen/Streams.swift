import Foundation

public struct PcmChunk: Sendable {
    public let format: PcmFormat
    public let bytes: Data

    public init(format: PcmFormat, bytes: Data) {
        self.format = format
        self.bytes = bytes
    }
}

/// Produces a smoothed result for every 3 s, with a latency of at most 0.25 s of audio.
///
/// It takes chunks of any size. A push may run the network, so keep it out of audio callbacks.
public struct LiveStream: Sendable {
    let batcher: Batcher
    public let format: PcmFormat

    /// Returns the results that `pcm` completes.
    public func push(_ pcm: Data) throws -> [Moment] { try batcher.appendPcm(pcm) }

    public func finish() throws -> [Moment] { try batcher.finishStream() }
}

/// Tags one track from all of its PCM, in chunks of any size and in constant memory.
public struct TrackStream: Sendable {
    let batcher: Batcher

    public func push(_ pcm: Data) throws { _ = try batcher.appendPcm(pcm) }

    public func finish() throws -> Analysis {
        _ = try batcher.finishStream()
        return try batcher.native.analysis()
    }
}

/// The overhead of a native call is significant for a small chunk, so chunks are batched here.
final class Batcher: @unchecked Sendable {
    let native: NativeStream
    private let lock = NSLock()
    private var batch: Data
    private var bufferedCount = 0
    private var isFinished = false

    init(_ tagger: Tagger, _ format: PcmFormat, isLive: Bool) throws {
        native = try NativeStream(tagger: tagger.native, format: format, isLive: isLive)
        batch = Data(count: Int(native.batchBytes()))
    }

    func appendPcm(_ pcm: Data) throws -> [Moment] {
        lock.lock()
        defer { lock.unlock() }
        if isFinished {
            throw TunewhenError.InvalidArgument(
                message: "the stream must be open to accept PCM; it has been finished")
        }
        return try pcm.withUnsafeBytes { (bytes: UnsafeRawBufferPointer) in
            var (rest, moments) = (bytes[...], [Moment]())
            while !rest.isEmpty {
                let part = UnsafeRawBufferPointer(rebasing: rest.prefix(batch.count - bufferedCount))
                batch.withUnsafeMutableBytes {
                    UnsafeMutableRawBufferPointer(rebasing: $0[bufferedCount...]).copyMemory(from: part)
                }
                rest = rest.dropFirst(part.count)
                bufferedCount = (bufferedCount + part.count) % batch.count
                if bufferedCount == 0 { moments += try native.push(pcm: batch) }
            }
            return moments
        }
    }

    func finishStream() throws -> [Moment] {
        try lock.withLock {
            isFinished = true
            return try native.finish(pcm: batch.prefix(bufferedCount))
        }
    }
}
