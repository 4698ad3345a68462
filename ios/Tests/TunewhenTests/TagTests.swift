import Foundation
import Tunewhen
import XCTest

final class TagTests: XCTestCase {
    let tagger = try! Tagger()

    func testFileResultMatchesCli() async throws {
        for file in [floorFile, getInputFile("long.mp3")] {
            let (expected, tagging) = (
                try runCli("tag", "--embedding", file.path)[0], try await tagger.tag(file).tagging
            )
            assertSameScores(expected, tagging)
            assertEqual(expected.embedding, tagging?.embedding)
            assertEqual(tagging, try tagger.score(expected.embedding!))
        }
    }

    func testDataAndDescriptorsMatchURL() async throws {
        let (expected, data) = (try await tagger.tag(floorFile), try Data(contentsOf: floorFile))
        assertEqual(expected, try await tagger.tag(data))
        let archive = try FileHandle(forReadingFrom: makeTempFile(contents: Data(count: 99) + data + data))
        assertEqual(
            expected,
            try await tagger.tag(
                Descriptor(number: archive.fileDescriptor, offset: 99, length: Int64(data.count))))
        assertEqual(try archive.offset(), 0)
    }

    func testAppDecoderMatchesFile() async throws {
        let provider = PcmProvider()
        let expected = try await tagger.tag(getInputFile("long.wav"))
        assertEqual(expected, try await tagger.tag("any", from: provider))
        XCTAssert(provider.isDisposed)
    }

    func testAnotherBundleIsUsed() async throws {
        let other = try Tagger(.bundleFile(path: getInputFile("open.twb").path))
        assertSameScores(
            try runCli("tag", "--model", getInputFile("open.twb").path, floorFile.path)[0],
            try await other.tag(floorFile).tagging)
        assertEqual(other.model, try Tagger(.builtInOpen).model)
    }

    func testTasksShareOneTagger() async throws {
        let results = try await withThrowingTaskGroup(of: Analysis.self) { [tagger] group in
            for _ in 0..<16 { group.addTask { try await tagger.tag(floorFile) } }
            return try await group.reduce(into: Set()) { $0.insert($1) }
        }
        assertEqual(results, [try await tagger.tag(floorFile)])
    }

    func testListeningMatchesCliForAnyChunkSize() async throws {
        let expected = try runCli("listen", "--raw", "s16le:48000:2", stdin: getInputFile("long.pcm"))
        for size in [3_840, 1_001, 1_000_000] {
            let moments = try await collect(tagger.listen(to: makeChunks(of: size)))
            assertEqual([expected.count, moments.count], [20, 20])
            for (record, moment) in zip(expected, moments) { assertSameScores(record, moment.tagging) }
        }
    }

    func testPushedTrackMatchesWholeFile() async throws {
        let stream = try tagger.trackStream(stereo48k)
        for await chunk in try makeChunks(of: 3_840) { try stream.push(chunk.bytes) }
        assertEqual(try stream.finish(), try await tagger.tag(getInputFile("long.wav"), depth: .whole))
        XCTAssertThrowsError(try stream.push(Data(count: 2)))
        let library = try await Library(file: makeTempFile())
        assertEqual(try await library.track(library.add("pushed", stream: stream))?.durationS, 60)
    }

    func testEndlessTrackAndLongBenchmarkCanBeCancelled() async throws {
        let (tagger, provider) = (tagger, PcmProvider())
        provider.isEndless = true
        let calls: [@Sendable (@escaping ProgressListener) async throws -> Void] = [
            { _ = try await tagger.tag("any", from: provider, depth: .whole, onProgress: $0) },
            { _ = try await benchmark(BenchmarkSettings(stageMs: 1_000_000), onProgress: $0) },
        ]
        for call in calls {
            let (progress, sink) = AsyncStream.makeStream(of: Float.self)
            let task = Task { try await call { sink.yield($0) } }
            _ = await progress.first { $0 > 0 }
            task.cancel()
            assertEqual(await captureError { try await task.value } is CancellationError, true)
        }
        XCTAssert(provider.isDisposed)
    }

    func testCallsCanBeCancelledWhileTheyKeepEveryCoreBusy() async throws {
        let tasks = (0..<ProcessInfo.processInfo.activeProcessorCount).map { _ in
            Task { try await benchmark(BenchmarkSettings(stageMs: 2_000, sustainedMs: 0)) }
        }
        try await Task.sleep(for: .milliseconds(200))
        for task in tasks { task.cancel() }
        for task in tasks {
            assertEqual(await captureError { try await task.value } is CancellationError, true)
        }
    }
}
