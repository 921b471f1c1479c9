# frozen_string_literal: true

require "digest"
require "rubygems/package"
require "socket"
require "zlib"

module Gems
  # Serves a folder's gems on loopback through the compact index, as a public gem server does. RubyGems and Bundler
  # then choose among the platforms by themselves, which they do not for a file.
  class Server
    # Yields the URL.
    def self.open(folder)
      server = new(folder)
      TCPServer.open("127.0.0.1", 0) do |socket|
        thread = Thread.new { loop { server.answer(socket.accept) } }
        yield "http://127.0.0.1:#{socket.addr[1]}"
      ensure
        thread&.kill&.join
      end
    end

    def initialize(folder)
      version = Gem::Specification.load(File.join(HeapScopeBuild::ROOT, "heapscope.gemspec")).version
      @files = {}
      lines = Dir.glob("heapscope-#{version}{,-*}.gem", base: folder).map { add(File.join(folder, _1)) }
      raise Failure, "#{folder} has no gem of version #{version}" if lines.empty?

      info = "---\n#{lines.join}"
      versions = "---\nheapscope #{lines.map { _1[/\S+/] }.join(",")} #{Digest::MD5.hexdigest(info)}\n"
      @files.merge!("/" => "", "/info/heapscope" => info, "/versions" => versions)
    end

    def answer(client)
      verb, path = client.gets("\r\n\r\n").to_s.split
      body = @files.fetch(path, "")
      client.write("HTTP/1.1 #{@files.key?(path) ? "200 OK" : "404 Not Found"}\r\nConnection: close\r\n",
                   %(ETag: "#{Digest::MD5.hexdigest(body)}"\r\nContent-Length: #{body.bytesize}\r\n\r\n),
                   verb == "HEAD" ? "" : body)
    ensure
      client.close
    end

    private

    # Gives the gem's line of the index.
    def add(path)
      spec = Gem::Package.new(path).spec
      name = spec.full_name
      gem = @files["/gems/#{name}.gem"] = File.binread(path)
      @files["/quick/Marshal.4.8/#{name}.gemspec.rz"] = Zlib::Deflate.deflate(Marshal.dump(spec))
      ruby = spec.required_ruby_version.as_list.join("&")
      "#{name.delete_prefix("heapscope-")} |checksum:#{Digest::SHA256.hexdigest(gem)},ruby:#{ruby}\n"
    end
  end
end
