# frozen_string_literal: true

require_relative "../redmine/leaving_out"

# One boot's RSS moves by megabytes with the moments of its collections, so the truth is a mean of this many pairs.
boots = Integer(ENV.fetch("BOOTS", 16))

report do
  each_workload(%i[redmine]) do
    LeavingOut.open do |redmine|
      derailed = redmine.derailed
      puts "  derailed_benchmarks is not installed, so there is no comparison with it" unless derailed
      errors = redmine.largest(5).map do |name, claimed|
        saved, error, untrimmed = redmine.saved(name, boots)
        detail = format("%<claimed>.1f MB for %<saved>.1f ± %<error>.1f, which is %<untrimmed>.1f before malloc_trim",
                        claimed:, saved:, error:, untrimmed:)
        detail += format("; derailed says %.1f", derailed[name]) if derailed
        check("#{name}: heapscope:boot's error / the saving", (claimed - saved).abs / saved, target: 0.2, detail:)
        [claimed, *derailed&.[](name)].map { (_1 - saved).abs / saved }
      end
      ours, theirs = errors.transpose.map(&:sum)
      check("the mean error / that of derailed's bundle:mem", ours / theirs, target: 1) if theirs
    end
  end
end
