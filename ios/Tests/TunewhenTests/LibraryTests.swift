import Foundation
import Tunewhen
import XCTest

final class LibraryTests: XCTestCase {
    let danceTrack = TrackId.path(path: floorFile.path)
    let lullabyTrack = TrackId.path(path: lullabyFile.path)

    func makeScannedLibrary() async throws -> Library {
        let library = try await Library(file: makeTempFile())
        assertEqual(
            try await library.scan(getInputFile("music")),
            ScanReport(analysed: 2, unchanged: 0, moved: 0, missing: 0, failed: 0))
        return library
    }

    func testTaughtPlaylistMatchesCli() async throws {
        let (library, other) = (try await makeScannedLibrary(), try makeTempFile().path)
        try await library.teach("focus", tracks: [lullabyTrack])
        try await library.recordPlay(danceTrack, context: "gym")
        try runCli("scan", getInputFile("music").path, "--library", other)
        try runCli("teach", "focus", lullabyFile.path, "--library", other)
        try runCli("played", floorFile.path, "--context", "gym", "--library", other)
        for (words, first) in [("focus", lullabyTrack), ("gym", danceTrack)] {
            let expected = try runCli("playlist", words, "--ranked", "--library", other)
            let picks = try await library.playlist(PlaylistQuery(words: words, ranked: true)).picks
            assertEqual(expected.map { .path(path: $0.path!) }, picks.map(\.track.id))
            assertEqual(expected.map(\.score), picks.map(\.score))
            assertEqual(picks.first?.track.id, first)
        }
        assertEqual(try await library.undoLessons("focus"), 1)
    }

    func testCopiesShareARecordingAndEraseRemovesAFileKnownOnlyFromHistory() async throws {
        let (library, file) = (try await makeScannedLibrary(), try makeTempFile())
        try FileManager.default.copyItem(at: floorFile, to: file)
        let copy = try await library.addForHistory(file)
        try await library.teach("attic", tracks: [copy])
        assertEqual(try await library.track(copy)?.recording, try await library.track(danceTrack)?.recording)
        assertEqual(try await library.playlist("attic").picks.map(\.track.id), [danceTrack])
        try await library.eraseProfile()
        assertEqual(try await library.track(copy), nil)
        let similar = try await library.playlist(PlaylistQuery(like: [copy], ranked: true))
        assertEqual(similar.picks.map(\.track.id), [lullabyTrack])
        assertEqual(similar.tracksInOtherSpace, 0)
    }

    func testCatalogueScanReportsEachStep() async throws {
        let (library, directory) = (try await Library(file: makeTempFile()), try makeLinkedCopies(2))
        try Data().write(to: directory.appending(path: "empty.mp3"))
        let events = try await collect(library.scanEvents(FileCatalogue(directory)))
        let empty = TrackId.app(id: directory.appending(path: "empty.mp3").absoluteString)
        XCTAssert(events.contains(.failed(track: empty, error: .Empty(message: "the file is empty"))))
        XCTAssert(events.contains(.progress(done: 3, total: 3)))
        assertEqual(
            events.last,
            .finished(report: ScanReport(analysed: 2, unchanged: 0, moved: 0, missing: 0, failed: 1)))
    }

    func testCancelledScanKeepsItsResultsAndResumes() async throws {
        let (library, directory) = (try await Library(file: makeTempFile()), try makeLinkedCopies(40))
        let (events, sink) = AsyncStream.makeStream(of: ScanEvent.self)
        let scan = Task { try await library.scan(directory, threads: 1) { sink.yield($0) } }
        _ = await events.contains(.progress(done: 2, total: 40))
        scan.cancel()
        assertEqual(await captureError { try await scan.value } is CancellationError, true)
        let next = try await library.scan(directory)
        XCTAssert((2..<40).contains(next.unchanged) && next.analysed + next.unchanged == 40, "\(next)")
    }

    func testImportedPlaylistAndPlaysAffectSuggestions() async throws {
        let library = try await makeScannedLibrary()
        let m3u = Data("\(lullabyFile.path)\nabsent.mp3\n".utf8)
        let report = try await library.importFile(makeTempFile("Night drive.m3u", contents: m3u))
        assertEqual([report.contexts, report.unmatched], [["car", "night"], ["absent.mp3"]])
        assertEqual(try await library.importData(m3u, name: "Night drive.m3u"), report)
        try await library.recordPlay(danceTrack, context: "party")
        assertEqual(try await library.suggest().first?.label, "party")
        let contexts = try await library.suggest(for: [lullabyTrack]).contexts
        assertEqual(contexts.contains { $0.label == "sleep" && $0.isClear }, true)
    }

    func testProfileIsExportedErasedAndRestored() async throws {
        let library = try await makeScannedLibrary()
        try await library.learnPlaylist(source: "app", title: "Sleep", tracks: [lullabyTrack])
        let (summary, json) = (try await library.profileSummary(), try await library.exportProfile())
        assertEqual(summary.playlists, ["Sleep"])
        try await library.eraseProfile()
        assertEqual(try await library.profileSummary().playlists, [])
        try await library.restoreProfile(json)
        assertEqual(try await library.profileSummary(), summary)
    }

    func testAppSuppliedEmbeddingsAffectScores() async throws {
        let (library, tagger) = (try await Library(file: makeTempFile()), try Tagger())
        let id = try await library.add(floorFile)
        let (neutral, userEmbedding) = (
            try await library.tagging(id)!, [Float](repeating: 0.5, count: Int(tagger.model.userSize))
        )
        try await library.setListeningFactors(userEmbedding, for: id)
        try await library.setUserEmbedding(userEmbedding)
        assertEqual(try await library.userEmbedding(), userEmbedding)
        assertEqual(try await library.personalise(neutral).contexts == neutral.contexts, false)
        let added = try await library.add("own", embedding: neutral.embedding, durationS: 200)
        assertEqual(try await library.remove(added), true)
    }
}
