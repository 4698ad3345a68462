import Foundation

/// Opens tracks whose ids are URLs: files, and items of the music library.
public final class URLProvider: AudioProvider {
    public init() {}

    public func openFile(id: String) throws -> Descriptor? {
        let url = try parse(id)
        guard url.isFileURL else { return nil }
        // Without O_NONBLOCK, a named pipe would wait for a writer.
        let number = open(url.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
        let failure = errno
        if number >= 0 { return Descriptor(number: number) }
        throw failure == ENOENT
            ? SourceError.NotFound : .Unreadable(reason: String(cString: strerror(failure)))
    }

    public func openDecoder(id: String) throws -> (any AudioDecoder)? {
        #if canImport(AVFoundation)
        try AssetDecoder(parse(id))
        #else
        nil
        #endif
    }

    /// AVFoundation would fetch a URL with any other scheme over the network.
    private func parse(_ id: String) throws -> URL {
        guard let url = URL(string: id), url.isFileURL || url.scheme == "ipod-library" else {
            throw SourceError.Unsupported(reason: "\(id) is not a file: or ipod-library: URL")
        }
        return url
    }
}

extension URL {
    /// A file that the user picked is readable only during security-scoped access.
    func withSecurityScope<T>(_ work: () async throws -> T) async rethrows -> T {
        #if canImport(Darwin)
        let isScoped = startAccessingSecurityScopedResource()
        defer { if isScoped { stopAccessingSecurityScopedResource() } }
        #endif
        return try await work()
    }
}
