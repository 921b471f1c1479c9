# frozen_string_literal: true

RSpec.describe HeapScope.const_get(:AtomicFile) do
  include ValueBuilders

  it "makes parent folders and leaves only the file" do
    described_class.write(scratch("a/b/c.json"), "text")
    expect(File.read(scratch("a/b/c.json"))).to eq("text")
    expect(Dir.children(scratch("a/b"))).to eq(["c.json"])
  end

  it "keeps the mode, and a reader of the old file still sees all of it" do
    path = scratch_file("a", "old")
    File.chmod(0o640, path)
    File.open(path) do |reader|
      described_class.write(path, "new")
      expect([reader.read, File.read(path), File.stat(path).mode & 0o777]).to eq(["old", "new", 0o640])
    end
  end

  it "writes through a symlink, whether or not its target exists" do
    File.symlink("target", scratch("link"))
    %w[first second].each do |text|
      described_class.write(scratch("link"), text)
      expect([File.symlink?(scratch("link")), File.read(scratch("target"))]).to eq([true, text])
    end
  end

  it "keeps the old file, and names it, when the disk fills" do
    path = scratch_file("a", "old")
    allow_any_instance_of(File).to receive(:fsync).and_raise(Errno::ENOSPC)
    expect { described_class.write(path, "new") }.to raise_error(Errno::ENOSPC, /cannot write #{path}/)
    expect([File.read(path), Dir.children(File.dirname(path))]).to eq(["old", ["a"]])
  end

  it "refuses a folder" do
    expect { described_class.write(scratch(""), "x") }.to raise_error(Errno::EISDIR)
  end

  it "writes into a named pipe without replacing it" do
    File.mkfifo(scratch("pipe"))
    reader = Thread.new { File.read(scratch("pipe")) }
    described_class.write(scratch("pipe"), "text")
    expect([reader.value, File.pipe?(scratch("pipe"))]).to eq(["text", true])
  end

  it "adds to what an open descriptor has written" do
    File.open(scratch("log"), "a") do |log|
      log.syswrite("before ")
      described_class.write("/dev/fd/#{log.fileno}", "report")
      log.syswrite(" after")
    end
    expect(File.read(scratch("log"))).to eq("before report after")
  end
end
