import Foundation
import XCTest

@testable import Tunewhen

final class ErrorTests: XCTestCase {
    let tagger = try! Tagger()

    func assertError(
        _ kind: (String) -> TunewhenError, _ cause: String, _ call: () async throws -> Any
    ) async {
        let error = await captureError(call) as? TunewhenError
        let message = error?.localizedDescription ?? ""
        XCTAssert(error == kind(message) && message.contains(cause), "\(String(describing: error))")
    }

    func testBadFileErrorsMatchCli() async throws {
        var wav = try Data(contentsOf: getInputFile("long.wav")).prefix(99_999)
        wav[16] = 3
        let m4p = Data("\0\0\0\u{10}ftypM4P \0\0\0\0".utf8)
        let files = try [Data(), wav, Data("words".utf8), m4p].map { try makeTempFile(contents: $0) }
        let kinds = [
            TunewhenError.Empty, TunewhenError.Damaged, TunewhenError.Unsupported, TunewhenError.Protected,
            TunewhenError.NotFound, TunewhenError.Truncated,
        ]
        for (file, kind) in zip(files + [getInputFile("absent.mp3"), getInputFile("cut.m4a")], kinds) {
            let message = try runCli("tag", file.path)[0].error!.message
            await assertError(kind, message) { try await tagger.tag(file) }
        }
    }

    func testProviderErrorsMapToTypedErrors() async {
        let provider = PcmProvider()
        provider.failure = SourceError.NotDownloaded
        await assertError(TunewhenError.Protected, "cloud") { try await tagger.tag("a", from: provider) }
        provider.failure = POSIXError(.EACCES)
        await assertError(TunewhenError.Io, "cannot be read") { try await tagger.tag("a", from: provider) }
    }

    func testBadArgumentsAreNamed() async throws {
        await assertError(TunewhenError.Model, "not a tunewhen bundle") {
            try Tagger(.bundleFile(path: floorFile.path))
        }
        await assertError(TunewhenError.Library, "not a database") {
            try await Library(file: makeTempFile(contents: Data(contentsOf: floorFile)))
        }
        await assertError(TunewhenError.Unsupported, "not a file") {
            try await tagger.tag(URL(string: "rtsp:a.mp3")!)
        }
        await assertError(TunewhenError.InvalidArgument, "workout") {
            try await Library(file: makeTempFile()).playlist("workuot")
        }
        let job = NativeJob()
        job.cancel()
        await assertError(TunewhenError.Cancelled, "cancelled") {
            try tagger.native.tagPath(path: floorFile.path, depth: .whole, job: job)
        }
    }

    func testPanicBecomesAnErrorAndTaggerRemainsUsable() async throws {
        // In a debug build, the WAV reader overflows on a stereo channel mask with only its top bit set.
        var wav = try Data(contentsOf: getInputFile("long.wav")).prefix(99_999)
        let pcmGuid: [UInt8] = [1, 0, 0, 0, 0, 0, 0x10, 0, 0x80, 0, 0, 0xaa, 0, 0x38, 0x9b, 0x71]
        wav.insert(contentsOf: [22, 0, 16, 0, 0, 0, 0, 0x80] + pcmGuid, at: 36)
        wav.replaceSubrange(16..<22, with: [40, 0, 0, 0, 0xfe, 0xff])
        await assertError(TunewhenError.Internal, "overflow") { try await tagger.tag(wav) }
        assertEqual(try await tagger.tag(floorFile).status, .ok)
    }
}
