# frozen_string_literal: true

require_relative "../redmine/cluster"

heapscope = ENV.fetch("HEAPSCOPE", File.expand_path("../../exe/heapscope", __dir__))
target = defined?(RubyVM::YJIT) && RubyVM::YJIT.enabled? ? 0.8 : 0.7

tune = lambda do |cluster|
  flags = ["--paths", Bench::Cluster::PATHS.join(","), "--within", ENV.fetch("TUNE_SECONDS", "900"), "--json"]
  flags.push("-o", "#{cluster.home}/tune.json", "--html", "#{cluster.home}/tune.html")
  output = IO.popen([RbConfig.ruby, heapscope, "tune", *flags, "--", *cluster.command], chdir: cluster.app, &:read)
  Process.last_status.success? ? JSON.parse(output, symbolize_names: true) : abort("tune failed:\n#{output}")
end

report do
  each_workload(%i[redmine]) do
    cluster = Bench::Cluster.new
    best, baseline = tune.call(cluster).values_at(:best, :baseline)
    claimed = 1 - best[:pss_bytes].fdiv(baseline[:pss_bytes])
    puts "    #{best[:name]}: #{baseline[:pss_bytes] >> 20} MB to #{best[:pss_bytes] >> 20} MB, " \
         "after #{best[:requests]} requests"

    # The lines are pasted, and nothing of heapscope's is in the server or sends its requests.
    settings = { plain: [{}, ""], tuned: [best[:env].transform_keys(&:name), best[:code].to_s],
                 jemalloc: [{ "LD_PRELOAD" => "libjemalloc.so.2" }, ""] }
    runs = [*settings, *settings.reverse_each].map { |name, given| [name, cluster.measure(*given, best[:requests])] }
    pss, cpu = [0, 1].map { |at| runs.group_by(&:first).transform_values { |two| two.sum { _2[at] } / 2.0 } }
    by_hand = ->(name) { [pss[name], pss[:plain]].map { "#{(_1 / 1024).round} MB" }.join(" / ") }

    check "PSS, tuned / as it is", pss[:tuned] / pss[:plain], target:, detail: by_hand.call(:tuned)
    compare "CPU time, tuned / as it is", cpu[:tuned], cpu[:plain], target: 1
    check "PSS, tuned / jemalloc alone", pss[:tuned] / pss[:jemalloc], target: 0.99, detail: by_hand.call(:jemalloc)
    check "error of the claimed saving / that saving", ((claimed / (1 - (pss[:tuned] / pss[:plain]))) - 1).abs,
          target: 0.2, detail: "it claimed #{(100 * claimed).round(1)}%"
  end
end
