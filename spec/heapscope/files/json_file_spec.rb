# frozen_string_literal: true

RSpec.describe HeapScope.const_get(:JsonFile) do
  include ValueBuilders

  %w[UTF-8 UTF-16LE UTF-16BE].each do |encoding|
    it "reads #{encoding} with a byte order mark and CRLF" do
      path = scratch_file("a.json", "\uFEFF{\r\n\"name\": \"Café\"\r\n}\r\n".encode(encoding))
      expect(described_class.read(path)).to eq("name" => "Café")
    end
  end

  it "skips comments, and keeps what looks like one in a String" do
    path = scratch_file("a.json", %(// Accepted by "ops\n{"a": /* 2,\n */ "//x\\"/*y*/", "b": 1} // end))
    expect(described_class.read(path)).to eq("a" => '//x"/*y*/', "b" => 1)
  end

  {
    " \n" => "the file is empty", '{"a": [1,' => "the JSON is cut off or damaged at line 1",
    %(/* Agreed\nin May */ {\n"a": 1,,\n"b": 2}) => "the JSON is cut off or damaged at line 3",
    '{"schema_version": 1.0}' => "schema_version must be a whole number, not one with a decimal point",
    "password=\xFF" => "the file is not JSON", "[]" => "the document must be an object, not a list",
    "[" * 5000 => "the JSON is nested over the limit of 100 levels",
    '{"schema_version": "1"}' => "schema_version must be a whole number, not text",
    '{"schema_version": 1}' => "heapscope_version is missing"
  }.each do |bytes, cause|
    it "names the file when #{cause}" do
      path = scratch_file("a.json", bytes)
      expect { described_class.read(path) }.to raise_error(HeapScope::InvalidReportError, "#{path}: #{cause}")
    end
  end

  it "says to upgrade for a newer format" do
    expect { described_class.read(scratch_file("a.json", '{"schema_version": 2}')) }
      .to raise_error(HeapScope::InvalidReportError, /a\.json: schema_version 2 is newer .* upgrade/)
  end

  it "names a missing file and a folder" do
    { scratch("none") => /none: .*No such file/, scratch("") => /Is a directory/ }.each do |path, message|
      expect { described_class.read(path) }.to raise_error(HeapScope::InvalidReportError, message)
    end
  end

  it "refuses a file over the size limit" do
    path = scratch_file("a.json", "{}")
    File.truncate(path, (1 << 30) + 1)
    expect { described_class.read(path) }.to raise_error(HeapScope::InvalidReportError, /over the limit of 1 GB/)
  end

  it "accepts a schema stamp with either kind of key, and nothing else" do
    stamps = [{ schema_version: 1, heapscope_version: "0.7.0" }, { "schema_version" => 1, "heapscope_version" => "1" },
              { schema_version: 0, heapscope_version: "1" }, { heapscope_version: "1" }, nil]
    expect(stamps.map { HeapScope::Schema.valid?(_1) }).to eq([true, true, false, false, false])
  end
end
