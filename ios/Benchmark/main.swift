import Foundation
import Tunewhen

let inputs: URL = URL(fileURLWithPath: ProcessInfo.processInfo.environment["TUNEWHEN_INPUTS"] ?? ".")

func median(_ values: [Double]) -> Double { values.sorted()[values.count / 2] }

func measureMedianMs(_ runs: Int, _ work: () async throws -> Void) async rethrows -> Double {
    var times: [Double] = []
    for _ in 0..<runs { times.append(try await ContinuousClock().measure(work) / .milliseconds(1)) }
    return median(times)
}

/// Measured by the library's native harness, which reads from memory and pushes 3 s at a time.
func measureRustMs(_ track: URL, _ stage: String) async throws -> Double {
    struct Stage: Decodable { let name: String, medianMs: Double }
    struct Report: Decodable { let stages: [Stage] }
    let report = try await benchmark(
        BenchmarkSettings(track: Data(contentsOf: track), stageMs: 100, sustainedMs: 0))
    let decoder = JSONDecoder()
    decoder.keyDecodingStrategy = .convertFromSnakeCase
    return try decoder.decode(Report.self, from: Data(report.json.utf8)).stages.first { $0.name == stage }?
        .medianMs ?? .nan
}

func compareWithRust(
    _ label: String, _ track: URL, _ stage: String, runs: Int, _ work: () async throws -> Void
) async throws {
    var (rust, swift) = ([Double](), [Double]())
    for _ in 0..<15 {
        rust.append(try await measureRustMs(track, stage))
        swift.append(try await measureMedianMs(runs, work))
    }
    let ratio = median(zip(swift, rust).map(/))
    print("\(label)\t" + String(format: "%.2f (%.2f×)", median(swift), ratio))
}

func printMedianMs(_ label: String, runs: Int, _ work: () async throws -> Void) async rethrows {
    print("\(label)\t" + String(format: "%.2f", try await measureMedianMs(runs, work)))
}

func timeCalls(_ inputs: URL, _ tagger: Tagger) async throws {
    let (short, long) = (inputs.appending(path: "music/floor.mp3"), inputs.appending(path: "long.mp3"))
    try await printMedianMs("Loading the model", runs: 99) { _ = try Tagger() }
    try await compareWithRust("A 15 s MP3", short, "tag", runs: 15) { _ = try await tagger.tag(short) }
    try await compareWithRust("A 210 s MP3", long, "tag", runs: 5) { _ = try await tagger.tag(long) }
    try await printMedianMs("The same, whole", runs: 9) { _ = try await tagger.tag(long, depth: .whole) }
    let pcm = try Data(contentsOf: inputs.appending(path: "long.pcm"))
    let window = (0..<150).map { pcm.subdata(in: 3_840 * $0..<3_840 * ($0 + 1)) }
    let stream = try tagger.live(PcmFormat(sampleRateHz: 48_000, channels: 2, encoding: .s16))
    try await compareWithRust("A window, in 20 ms chunks", short, "live", runs: 200) {
        for chunk in window { _ = try stream.push(chunk) }
    }
}

/// Uses the libraries that `benches/compare/interfaces.py` created.
func timeLibrary(_ inputs: URL, _ tagger: Tagger) async throws {
    let scanned = try await Library(file: inputs.appending(path: "scanned.db"), tagger: tagger)
    try await printMedianMs("Scanning 1,000 unchanged files", runs: 49) {
        _ = try await scanned.scan(inputs.appending(path: "scanned"))
    }
    let library = try await Library(file: inputs.appending(path: "tracks.db"), tagger: tagger)
    try await printMedianMs("A playlist for a context", runs: 49) {
        _ = try await library.playlist("running")
    }
    try await printMedianMs("A lesson, and the playlist that reflects it", runs: 9) {
        try await library.teach("running", tracks: [.app(id: "\(Int.random(in: 0..<1_000))")])
        _ = try await library.playlist("running")
    }
    try await printMedianMs("Mixes", runs: 9) { _ = try await library.mixes() }
    let radio = try await library.radio("running")
    try await printMedianMs("A radio's next track", runs: 49) { _ = try await radio.nextTrack() }
    try await printMedianMs("Exporting the profile", runs: 9) { _ = try await library.exportProfile() }
    var imports: [Double] = []
    for _ in 0..<9 {
        try await library.eraseProfile()
        let plays = inputs.appending(path: "tracks.csv")
        imports.append(try await measureMedianMs(1) { _ = try await library.importFile(plays) })
    }
    print(String(format: "Importing the plays\t%.2f", median(imports)))
}

func timeCancelling(_ inputs: URL) async throws {
    let directory = inputs.appending(path: "copies")
    try FileManager.default.createDirectory(at: directory, withIntermediateDirectories: true)
    for number in 0..<2_000 {
        try FileManager.default.linkItem(
            at: inputs.appending(path: "long.mp3"), to: directory.appending(path: "\(number).mp3"))
    }
    let library = try await Library(file: inputs.appending(path: "scans.db"))
    var times: [Double] = []
    for _ in 0..<50 {
        let scan = Task { try await library.scan(directory, threads: 2) }
        try await Task.sleep(for: .milliseconds(Int.random(in: 1...150)))
        let ms = await measureMedianMs(1) {
            scan.cancel()
            guard case .failure(is CancellationError) = await scan.result else { fatalError("not cancelled") }
        }
        times.append(ms)
    }
    print(
        String(
            format: "Cancelling a scan: median; worst of 50\t%.1f; %.1f", median(times),
            times.max() ?? 0))
}

try await timeCalls(inputs, Tagger())
try await timeLibrary(inputs, Tagger())
try await timeCancelling(inputs)
