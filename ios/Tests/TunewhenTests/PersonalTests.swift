import Foundation
import Tunewhen
import XCTest

final class PersonalTests: XCTestCase {
    /// Even tracks are like the dance track, and odd ones like the lullaby.
    func makeLibrary() async throws -> (Library, String) {
        let file = try makeTempFile()
        let library = try await Library(file: file)
        let embeddings = try runCli("tag", "--embedding", floorFile.path, lullabyFile.path).map(\.embedding)
        for index in 0..<60 {
            let embedding = embeddings[index % 2]!.enumerated().map { dimension, value in
                value + 0.4 * Float(sin(Double((index + 1) * (dimension + 1) * (dimension + 1))))
            }
            let metadata = TrackMetadata(artist: "Artist \(index % 20)", album: "Album \(index % 20)")
            try await library.add(
                "\(index)", embedding: embedding, durationS: Double(200 + index), metadata: metadata)
        }
        return (library, file.path)
    }

    func testRadioMatchesCliAndResumes() async throws {
        let (library, file) = try await makeLibrary()
        let input = try makeTempFile("feedback", contents: Data("skipped\nplayed\n".utf8))
        let expected = try runCli(
            "radio", "sleep", "--seed", "1", "--user", "cli", "--library", file, stdin: input)
        let radio = try await library.radio(PlaylistQuery(words: "sleep", seed: 1))
        var served: [TrackId] = []
        for feedback in [Feedback.skipped, .played, .favourite] {
            let upcoming = try await radio.peek(3)
            assertEqual(try await radio.nextTrack(), upcoming.first)
            served.append(upcoming[0].track.id)
            try await radio.recordFeedback(feedback, for: upcoming[0].track.id)
        }
        assertEqual(served, expected.map { .app(id: $0.path!) })
        let resumed = try await library.resumeRadio()!.peek(27).map(\.track.id)
        assertEqual(Set(resumed + served).count, 30)
    }

    func testMixesMatchCliAndStartRadios() async throws {
        let (library, file) = try await makeLibrary()
        let expected = try runCli("mixes", "-n", "5", "--seed", "1", "--at", "1700000000", "--library", file)
        let mixes = try await library.mixes(
            tracks: 5, seed: 1, at: Date(timeIntervalSince1970: 1_700_000_000))
        assertEqual(mixes.map(\.name), expected.map { $0.name! })
        assertEqual(try await library.radio(mixes.last!.query).peek(5).count, 5)
    }

    func testRatingsBelongToOneUser() async throws {
        let (library, track) = (try await makeLibrary().0, TrackId.app(id: "7"))
        let guest = try library.forUser("Guest")
        try await guest.rate([track], as: .favourite)
        assertEqual(try await guest.rating(of: track), .favourite)
        assertEqual(try await library.rating(of: track), nil)
        assertEqual(try await guest.playlist(PlaylistQuery(ranked: true)).picks.first?.track.id, track)
        assertEqual(try await library.listUsers(), ["guest"])
    }

    func testUnlikePathAndSimilarGroupsFollowTheSound() async throws {
        let (library, file) = try await makeLibrary()
        let (start, end) = (TrackId.app(id: "0"), TrackId.app(id: "1"))
        let unlike = try await library.playlist(PlaylistQuery(seed: 1, unlike: [start])).picks
        let expected = try runCli("playlist", "--unlike", "0", "--seed", "1", "--library", file)
        assertEqual(unlike.map(\.track.id), expected.map { .app(id: $0.path!) })
        let query = PlaylistQuery(tracks: 6, path: PlaylistPath(from: start, to: end))
        let path = try await library.playlist(query).picks.map(\.track.id)
        assertEqual([path[0], path[5]], [start, end])
        let artists = try await library.similarArtists(to: "Artist 1").map(\.artist)
        assertEqual(artists.count, 9)
        assertEqual(try await library.similarAlbums(to: "Album 1").map { $0.artist! }, artists)
    }
}
