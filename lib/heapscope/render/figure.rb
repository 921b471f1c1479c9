# frozen_string_literal: true

module HeapScope
  # A number for a table, with the text that shows it. With a `unit`, a page can show a sum of such numbers.
  Figure = Struct.new(:value, :text, :unit) do
    def self.count(number) = new(number, number ? Format.count(number) : "-", "count")
    def self.bytes(number) = number ? new(number, Format.bytes(number), "bytes") : count(nil)
  end
end
