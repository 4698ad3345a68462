import Foundation
import Tunewhen
import XCTest

let environment = ProcessInfo.processInfo.environment
let stereo48k = PcmFormat(sampleRateHz: 48_000, channels: 2, encoding: .s16)
let floorFile = getInputFile("music/floor.mp3")
let lullabyFile = getInputFile("music/lullaby.mp3")

/// Locates a file that `cargo xtask` generated.
func getInputFile(_ name: String) -> URL {
    URL(fileURLWithPath: environment["TUNEWHEN_INPUTS"]!).appending(path: name)
}

func makeTempFile(_ name: String = "db", contents: Data? = nil) throws -> URL {
    let directory = getInputFile(UUID().uuidString)
    try FileManager.default.createDirectory(at: directory, withIntermediateDirectories: true)
    try contents?.write(to: directory.appending(path: name))
    return directory.appending(path: name)
}

/// Creates a directory of hard links to one file, each of which a scan must analyse.
func makeLinkedCopies(_ count: Int) throws -> URL {
    let directory = try makeTempFile().deletingLastPathComponent()
    for number in 0..<count {
        try FileManager.default.linkItem(
            at: getInputFile("long.mp3"), to: directory.appending(path: "é \(number)#?.mp3"))
    }
    return directory
}

struct Record: Decodable {
    struct Failure: Decodable { let message: String }
    let contexts, moods, tags: [String: Float]?
    let embedding: [Float]?
    let name, path: String?
    let score: Float?
    let error: Failure?
}

/// Runs the command line, and parses its JSON lines.
@discardableResult
func runCli(_ arguments: String..., stdin: URL? = nil) throws -> [Record] {
    let (process, output) = (Process(), Pipe())
    process.executableURL = URL(fileURLWithPath: environment["TUNEWHEN_CLI"]!)
    process.arguments = arguments + ["--json"]
    process.standardInput = try stdin.map(FileHandle.init(forReadingFrom:))
    (process.standardOutput, process.standardError) = (output, FileHandle.nullDevice)
    try process.run()
    let lines = try output.fileHandleForReading.readToEnd()?.split(separator: 10) ?? []
    return lines.compactMap { try? JSONDecoder().decode(Record.self, from: $0) }
}

func assertEqual<T: Equatable>(_ lhs: T, _ rhs: T, file: StaticString = #filePath, line: UInt = #line) {
    XCTAssertEqual(lhs, rhs, file: file, line: line)
}

func assertSameScores(_ expected: Record, _ actual: Tagging?) {
    let byLabel = { (scores: [Score]?) in
        Dictionary(uniqueKeysWithValues: scores!.map { ($0.label, $0.value) })
    }
    assertEqual(
        [expected.contexts, expected.moods, expected.tags],
        [actual?.contexts, actual?.moods, actual?.tags].map(byLabel))
}

func captureError(_ call: () async throws -> Any) async -> Error? {
    do { _ = try await call() } catch { return error }
    return nil
}

func collect<S: AsyncSequence>(_ sequence: S) async throws -> [S.Element] {
    try await sequence.reduce(into: []) { $0.append($1) }
}

/// Lists a directory's files by their URLs.
final class FileCatalogue: Catalogue {
    let scope = "file:"
    private let directory: URL

    init(_ directory: URL = getInputFile("music")) { self.directory = directory }

    func list() throws -> [ListedTrack] {
        try FileManager.default.contentsOfDirectory(at: directory, includingPropertiesForKeys: nil)
            .map { ListedTrack(id: $0.absoluteString) }
    }

    func openFile(id: String) throws -> Descriptor? { try URLProvider().openFile(id: id) }

    func openDecoder(id: String) -> (any AudioDecoder)? { nil }
}

/// Has no file, and decodes `long.pcm`, as AVAssetReader would a song.
final class PcmProvider: AudioProvider, AudioDecoder, @unchecked Sendable {
    private let pcm = try! Data(contentsOf: getInputFile("long.pcm"))
    private var offset = 0
    var (isEndless, isDisposed) = (false, false)
    var failure: Error?

    func openFile(id: String) -> Descriptor? { nil }

    func openDecoder(id: String) throws -> (any AudioDecoder)? {
        if let failure { throw failure }
        return self
    }

    func durationS() -> Double? { Double(pcm.count) / 192_000 }

    func seek(timeS: Double) { offset = Int(timeS) * 192_000 }

    func read() -> DecodedPcm? {
        let (start, bytes) = (offset, pcm.dropFirst(offset).prefix(16_384))
        offset = isEndless ? 192_000 : offset + bytes.count
        return bytes.isEmpty
            ? nil : DecodedPcm(format: stereo48k, startS: Double(start) / 192_000, bytes: bytes)
    }

    func dispose() { isDisposed = true }
}

func makeChunks(of size: Int) throws -> AsyncStream<PcmChunk> {
    let pcm = try Data(contentsOf: getInputFile("long.pcm"))
    return AsyncStream { sink in
        for start in stride(from: 0, to: pcm.count, by: size) {
            sink.yield(PcmChunk(format: stereo48k, bytes: pcm.dropFirst(start).prefix(size)))
        }
        sink.finish()
    }
}
