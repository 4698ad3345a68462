import Foundation
import Tunewhen
import XCTest

// Fakes of the iOS-only calls in the guide. They pass files to the real library.
typealias MusicLibrary = FileCatalogue

extension Tagger {
    func listen() -> AsyncThrowingStream<Moment, Error> { listen(to: try! makeChunks(of: 3_840)) }
}

/// The variables that the guide's snippets use.
final class Guide: @unchecked Sendable {
    let tagger = try! Tagger()
    let library: Library
    let url = floorFile
    let format = stereo48k
    let chunks = [try! Data(contentsOf: getInputFile("long.pcm"))]
    private(set) var printed = ""

    init(_ library: Library) { self.library = library }

    func print(_ items: Any...) { printed += "\(items)\n" }
}

final class GuideTests: XCTestCase {
    func testEverySnippetRuns() async throws {
        let guide = Guide(try await Library(file: makeTempFile()))
        try await guide.library.scan(getInputFile("music"))
        for snippet in guide.snippets { try await snippet() }
        for expected in ["dance", "floor.mp3", "finished", "p99 ms", "no such file"] {
            XCTAssert(guide.printed.contains(expected), expected)
        }
    }
}
