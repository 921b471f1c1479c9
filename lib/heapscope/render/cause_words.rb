# frozen_string_literal: true

module HeapScope
  # One cause of a process's growth, and what to do about it.
  class CauseWords
    LEAKS = { ruby_leak: "A Ruby leak", native_leak: "A native leak", other_leak: "A leak" }.freeze
    BATCHES = "Work in batches (find_each, in_batches), or stream the response, so that less is held at once."
    FOR_LINE = "HeapScope.peak { } around that work gives the lines whose memory is live at the top."

    def initialize(cause, facts)
      @cause = cause
      @facts = facts
    end

    def answer
      case @cause[:kind]
      when *LEAKS.keys then leak
      when :peak then peak
      when :allocator then "The allocator keeps #{Format.bytes(@cause[:bytes])} that was freed. That is no leak."
      when :healthy then healthy
      when :level then "No leak: RSS was level in the later half of its life."
      else "Cannot tell: #{why_unknown}"
      end
    end

    def advice
      case @cause[:kind]
      when :peak then [BATCHES, FOR_LINE, *@cause[:advice]]
      when :allocator then @cause[:advice]
      when :unknown then unknown_advice
      else []
      end
    end

    private

    def healthy
      captures = Format.plural(@facts[:captures], "capture")
      caches = @cause[:filling].to_a.map do |cache|
        full = " at about #{Format.bytes(cache[:full_bytes])}" if cache[:full_bytes]
        "#{Format.plain(cache[:name])} is still filling, and #{Format.plain(cache[:site])} bounds it#{full}."
      end
      caches.empty? ? "No leak: nothing kept growing in #{captures}." : "No leak in #{captures}. #{caches.join(" ")}"
    end

    def site = (", at #{@cause[:site]}" if @cause[:site])

    def leak
      size = " took about #{Format.bytes(@cause[:bytes])}" if @cause[:bytes].positive?
      first, *others = @cause[:jobs]
      job = ", in #{first}#{" and others" if others.any?}" if first
      "#{LEAKS[@cause[:kind]]}: #{@cause[:name]}#{size}#{job}#{site}. The report below has more."
    end

    def peak
      runs = " in #{Format.count(@cause[:runs])} runs" if @cause[:runs] > 1
      line = @cause[:late_site] && site ? ", and was next seen at #{@cause[:site]}" : site
      "A peak: #{@cause[:name]} raised RSS by #{Format.bytes(@cause[:bytes])}#{runs}#{line}. #{peak_time}"
    end

    def peak_time
      subject = @cause[:runs] > 1 ? "The last" : "It"
      return "#{subject} was still in flight." if @cause[:in_flight]

      "#{subject} was at #{@cause[:at].strftime("%F %T")}, and RSS stayed up."
    end

    def why_unknown
      count = @facts[:captures]
      @cause[:doubts].first || "RSS rose, but a trend needs three captures, and it has #{count.zero? ? "none" : count}."
    end

    def unknown_advice
      failure = @facts[:last_failure]
      [("Between its two captures, #{@cause[:grew].first} grew most." if @cause[:grew].any?),
       failure ? "Its last capture failed: #{failure}." : "Record with a shorter `every`, or for longer."].compact
    end
  end
  private_constant :CauseWords
end
