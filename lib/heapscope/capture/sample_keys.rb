# frozen_string_literal: true

module HeapScope
  # The newest keys of this process's leaking Hashes, as the user's redactor gives them. A key goes to the redactor and
  # nowhere else. They are read after the verdict, by a capture of their own, so no sample or heap ever has one.
  class SampleKeys
    COUNT = 5
    MAX_LENGTH = 200

    # `block` is the Proc under test, which a holder's path may start at.
    def initialize(redactor, block)
      @redactor = redactor
      @block = block
    end

    # Adds `:sample_keys` to those of the core's rows of holders that have any.
    def add_to(holders)
      collections = holders.select { |row| row[:unit] == "entries" }
      return if collections.empty?

      collections.zip(newest(collections)) do |row, keys|
        texts = keys.filter_map { |key| redact(key) }
        row[:sample_keys] = texts if texts.any?
      end
      Guard.log(:warn, "The redactor raised #{@failure}, so some keys are left out of the report.") if @failure
    end

    private

    def newest(rows)
      Native.newest_keys(rows.map { |row| row[:fingerprint] }, @block, COUNT)
    rescue Error => e
      Guard.log(:warn, "No keys were read: #{e.message}")
      rows.map { [] }
    end

    # An error's message may quote the key, so only its class is kept.
    def redact(key)
      text = text_of(@redactor.call(key))
      text && text.size > MAX_LENGTH ? "#{text[0, MAX_LENGTH - 1]}…" : text
    rescue *Guard::FAILURES => e
      @failure = Format.opaque(e)
      nil
    end

    # A redactor may give the key back, so no method is called that the key's class could have of its own.
    def text_of(result)
      case result
      when nil then nil
      when String then Format.utf8(result)
      when Symbol then Format.utf8(result.name)
      when Integer then format("%d", result)
      else Format.opaque(result)
      end
    end
  end
  private_constant :SampleKeys
end
