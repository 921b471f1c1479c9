# frozen_string_literal: true

require "spec_helper"
require "timeout"
require "zlib"

RSpec.describe HeapScope::Heap, ".load and #save" do
  let(:dir) { Dir.mktmpdir("heapscope-saved") }
  let(:heap) { described_class.capture }
  let(:file) { heap.save(File.join(dir, "app.heap")) }
  let(:fifo) { File.join(dir, "fifo").tap { |path| File.mkfifo(path) } }

  after { FileUtils.remove_entry(dir) }

  def answers(heap) = [heap.object_count, heap.total_bytes, heap.top_retainers, heap.paths_to(String)]
  def written(bytes) = File.join(dir, "other").tap { |path| File.binwrite(path, bytes) }

  it "answers as the heap that was saved, gzipped or not" do
    copies = [file, written(Zlib.gzip(File.binread(file)))].map { |path| described_class.load(path) }

    expect(copies.map { answers(_1) }).to all(eq(answers(heap)))
  end

  it "saves the names of variables, and no key or value" do
    run_ruby(<<~RUBY, path = File.join(dir, "app.heap")).check!
      $vault_of_passwords = { "hunter2 key" => "hunter2 value", "hunter2 symbol".to_sym => 1 }
      HeapScope::Heap.capture.save(ARGV[0])
    RUBY
    body = saved_body(path)

    expect(%w[$vault_of_passwords hunter2].map { body.include?(_1) }).to eq [true, false]
  end

  it "reads a pipe to its end through an interrupt that raises nothing" do
    bytes = File.binread(file)
    reader = Thread.new(fifo) { |path| described_class.load(path) }
    File.open(fifo, "wb") do |pipe|
      pipe.write(bytes.byteslice(0, 100_000))
      pipe.flush
      reader.wakeup
      pipe.write(bytes.byteslice(100_000..))
    end

    expect(reader.value.object_count).to eq heap.object_count
  end

  it "can be interrupted while a pipe is silent" do
    File.open(fifo, "r+b") do
      expect { Timeout.timeout(0.2) { described_class.load(fifo) } }.to raise_error(Timeout::Error)
    end
  end

  {
    "the saved heap is cut off" => ->(bytes) { bytes.byteslice(0, bytes.size / 2) },
    "the saved heap is damaged" => ->(bytes) { bytes.tap { bytes.setbyte(-6, bytes.getbyte(-6) ^ 1) } },
    "the file is a saved heap of version 9" => ->(bytes) { bytes.tap { bytes.setbyte(12, 9) } },
    "the gzip file is cut off" => ->(bytes) { Zlib.gzip(bytes).byteslice(0, 500) },
    "the file is empty" => ->(_) { "" },
    "the file is neither" => ->(_) { "<html>" }
  }.each do |cause, spoil|
    it "names the file when #{cause}" do
      path = written(spoil.call(File.binread(file)))

      expect { described_class.load(path) }.to raise_error(HeapScope::InvalidReportError, /\A#{path}: #{cause}/)
    end
  end

  it "names a file that is missing, or a folder" do
    { "#{dir}/none" => "No such file or directory", dir => "Is a directory" }.each do |path, cause|
      expect { described_class.load(path) }
        .to raise_error(HeapScope::InvalidReportError, "#{path}: cannot be read (#{cause})")
    end
  end
end
