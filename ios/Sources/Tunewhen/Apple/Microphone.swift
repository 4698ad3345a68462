#if os(iOS) || os(macOS)
import AVFoundation

/// Several seconds of the tap's buffers.
private let bufferedChunks: Int = 64

extension Tagger {
    /// Listens to the microphone. The app needs an `NSMicrophoneUsageDescription`, and this asks the
    /// user for access. An interruption, such as a call, ends it with `TunewhenError.Io`.
    public func listen() -> AsyncThrowingStream<Moment, Error> {
        makeCancellableStream { yield in
            guard await AVCaptureDevice.requestAccess(for: .audio) else {
                throw TunewhenError.Io(message: "the user has not allowed access to the microphone")
            }
            let (audio, sink) = AsyncThrowingStream.makeStream(
                of: PcmChunk.self, bufferingPolicy: .bufferingNewest(bufferedChunks))
            let microphone = await Microphone(sink)
            sink.onTermination = { _ in Task { await microphone.stop() } }
            defer { sink.finish() }
            await microphone.start()
            for try await moment in listen(to: audio) { yield(moment) }
        }
    }
}

extension PcmChunk {
    /// The first channel of a buffer from an AVAudioEngine tap. Nil unless its samples are floats.
    public init?(_ buffer: AVAudioPCMBuffer) {
        guard let samples = buffer.floatChannelData?[0] else { return nil }
        // The stride is the channel count if they are interleaved, and else 1.
        let format = PcmFormat(
            sampleRateHz: Int32(buffer.format.sampleRate), channels: Int32(buffer.stride), encoding: .f32)
        let count = Int(buffer.frameLength) * buffer.stride * MemoryLayout<Float>.size
        self.init(format: format, bytes: Data(bytes: samples, count: count))
    }
}

@MainActor
private final class Microphone {
    private let engine = AVAudioEngine()
    private let sink: AsyncThrowingStream<PcmChunk, Error>.Continuation
    private var observers: [any NSObjectProtocol] = []
    private var isStopped = false

    init(_ sink: AsyncThrowingStream<PcmChunk, Error>.Continuation) { self.sink = sink }

    func start() {
        // The engine stops itself when the route changes, as when a headset is plugged in.
        observe(.AVAudioEngineConfigurationChange, of: engine) { [weak self] in self?.record() }
        #if os(iOS)
        observe(AVAudioSession.interruptionNotification, of: nil) { [weak self] in
            self?.fail("the audio session was interrupted")
        }
        #endif
        record()
    }

    func stop() {
        isStopped = true
        observers.forEach(NotificationCenter.default.removeObserver)
        engine.stop()
    }

    private func record() {
        if isStopped { return }
        do {
            #if os(iOS)
            let session = AVAudioSession.sharedInstance()
            if ![.record, .playAndRecord].contains(session.category) {
                try session.setCategory(
                    .playAndRecord, options: [.mixWithOthers, .defaultToSpeaker, .allowBluetoothA2DP])
            }
            try session.setActive(true)
            #endif
            let input = engine.inputNode
            // With no input device, installing a tap raises an exception that Swift cannot catch.
            let format = input.inputFormat(forBus: 0)
            guard format.sampleRate > 0, format.channelCount > 0 else { return fail("no input device") }
            input.removeTap(onBus: 0)
            input.installTap(onBus: 0, bufferSize: 4_800, format: format) { @Sendable [sink] buffer, _ in
                if let chunk = PcmChunk(buffer) { sink.yield(chunk) }
            }
            try engine.start()
        } catch {
            fail(error.localizedDescription)
        }
    }

    private func fail(_ reason: String) {
        sink.finish(throwing: TunewhenError.Io(message: "cannot record from the microphone: \(reason)"))
    }

    private func observe(
        _ name: Notification.Name, of object: Any?, handler: @escaping @MainActor @Sendable () -> Void
    ) {
        let observer = NotificationCenter.default.addObserver(forName: name, object: object, queue: nil) {
            _ in
            Task { @MainActor in handler() }
        }
        observers.append(observer)
    }
}
#endif
